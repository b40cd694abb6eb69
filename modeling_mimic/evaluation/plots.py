"""The figures of reports, as PNG data addresses, and of comparisons and studies, as files."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from PIL import Image

from ..inference.palette import COLOURS, class_colours
from .tsne import tsne

_INK = "#1c2330"  # in a report, colours are for classes
_plain_text = rc_context({"text.parse_math": False})  # class names are users' text


def data_address(picture: Figure | np.ndarray) -> str:
    png = io.BytesIO()
    if isinstance(picture, Figure):
        picture.savefig(png, format="png", dpi=125)
    else:
        Image.fromarray(picture).save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _canvas() -> tuple[Figure, Any]:
    figure = Figure(figsize=(4.4, 4.1), layout="constrained")
    return figure, figure.subplots()


@_plain_text
def confusion_plot(confusion: np.ndarray, classes: list[str]) -> str:
    used = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
    counts, names = confusion[np.ix_(used, used)], [classes[index][:20] for index in used]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, axis = _canvas()
    axis.imshow(shares, cmap="Greys", vmin=0, vmax=1)
    if len(names) <= 20:
        axis.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axis.set_yticks(range(len(names)), names)
        for (row, column), count in np.ndenumerate(counts):
            axis.text(
                column, row, count, ha="center", va="center", size=8, color="w" if shares[row, column] > 0.5 else "k"
            )
    axis.set(xlabel="predicted", ylabel="true")
    return data_address(figure)


def reliability_plot(bins: list[dict[str, float]]) -> str:
    figure, axis = _canvas()
    confidence, accuracy, images = (
        np.array([row[key] for row in bins]) for key in ("confidence", "accuracy", "images")
    )
    axis.plot([0, 1], [0, 1], ":", color="grey")
    axis.plot(confidence, accuracy, color=_INK)
    axis.scatter(confidence, accuracy, 10 + 300 * images / images.max(), _INK, clip_on=False)
    axis.set(xlabel="confidence (a dot's area shows its images)", ylabel="accuracy", xlim=(0, 1), ylim=(0, 1))
    return data_address(figure)


@_plain_text
def feature_plot(features: np.ndarray, labels: np.ndarray, classes: list[str]) -> str:
    points = tsne(features)
    figure, axis = _canvas()
    present, colours = np.unique(labels), class_colours(classes)
    dots = [axis.scatter(*points[labels == label].T, 9, colours[classes[label]]) for label in present]
    figure.legend(
        dots[:16],
        [classes[label][:20] for label in present[:16]],
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize=9,
    )
    axis.set(xticks=[], yticks=[])
    return data_address(figure)


def heat_overlay(image: np.ndarray, heat: np.ndarray) -> str:
    colours = colormaps["inferno"](heat / max(heat.max(), 1e-6))[..., :3] * 255
    return data_address((0.5 * image + 0.5 * colours).astype(np.uint8))


@_plain_text
def comparison_plot(rows: list[dict[str, Any]], file: Path) -> None:
    """Draw each model's accuracy, with its interval, and its mean recall on each data set."""
    models, sets = (list(dict.fromkeys(row[key] for row in rows)) for key in ("model", "data"))
    figure = Figure(figsize=(9, 1.6 + len(sets) * (0.25 + 0.25 * len(models))), layout="constrained")
    accuracy, recall = figure.subplots(1, 2, sharey=True)
    bars = []
    for index, model in enumerate(models):
        own = [row for row in rows if row["model"] == model]
        middle, low, high, recalls = (
            100 * np.array([row[key] for row in own])
            for key in ("accuracy", "accuracy_low", "accuracy_high", "mean_recall")
        )
        places, thickness = np.arange(len(sets)) + 0.8 * ((index + 0.5) / len(models) - 0.5), 0.72 / len(models)
        colour = COLOURS[(2 * index) % len(COLOURS) + index // 4 % 2]
        bars.append(accuracy.barh(places, middle, thickness, color=colour, xerr=np.abs([middle - low, high - middle])))
        for axis, drawn in ((accuracy, bars[-1]), (recall, recall.barh(places, recalls, thickness, color=colour))):
            axis.bar_label(drawn, fmt="%.1f", padding=3, size=8)
    accuracy.set(xlabel="accuracy (%), with its 95% interval", xlim=(0, 110), ylim=(len(sets) - 0.5, -0.5))
    accuracy.set_yticks(range(len(sets)), [name[-30:] for name in sets])
    recall.set(xlabel="mean recall (%)", xlim=(0, 110))
    figure.legend(bars, [f" {name[-30:]}" for name in models], loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(file, format="png", dpi=110)


@_plain_text
def study_plot(rows: list[dict[str, Any]], file: Path) -> None:
    """Draw each variant's runs as dots, with their mean and standard deviation."""
    names = list(rows[0]["figures"])
    figure = Figure(figsize=(3 + 2.8 * len(names), 1.2 + 0.35 * len(rows)), layout="constrained")
    axes = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axis, name in zip(axes, names, strict=True):
        for place, figures in enumerate(row["figures"][name] for row in rows):
            axis.plot(100 * np.array(figures["values"]), [place] * len(figures["values"]), ".", color=COLOURS[-1])
            spread = 100 * (figures["deviation"] or 0)
            axis.errorbar(100 * figures["mean"], place, xerr=spread, fmt="D", color=COLOURS[3], capsize=3)
        axis.set_xlabel(f"{name.replace('_', ' ')} (%)")
    axes[0].set_yticks(range(len(rows)), [row["variant"][:45] for row in rows])
    axes[0].set_ylim(len(rows) - 0.5, -0.5)
    figure.savefig(file, format="png", dpi=110)
