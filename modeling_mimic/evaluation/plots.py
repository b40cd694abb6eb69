"""The report's figures, as PNG data addresses."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from PIL import Image

from ..inference.drawing import COLOURS

_plain_text = rc_context({"text.parse_math": False})  # class names are users' text


def data_address(picture: Figure | np.ndarray) -> str:
    png = io.BytesIO()
    if isinstance(picture, Figure):
        picture.savefig(png, format="png", dpi=110)
    else:
        Image.fromarray(picture).save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _canvas() -> tuple[Figure, Any]:
    figure = Figure(figsize=(5.4, 4.8), layout="constrained")
    return figure, figure.subplots()


@_plain_text
def confusion_plot(confusion: np.ndarray, classes: list[str]) -> str:
    used = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
    counts, names = confusion[np.ix_(used, used)], [classes[index][:20] for index in used]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, axis = _canvas()
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=1)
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
    axis.plot(confidence, accuracy, color=COLOURS[3])
    axis.scatter(confidence, accuracy, 10 + 300 * images / images.max(), COLOURS[3], clip_on=False)
    axis.set(xlabel="confidence (a dot's area shows its images)", ylabel="accuracy", xlim=(0, 1), ylim=(0, 1))
    return data_address(figure)


@_plain_text
def feature_plot(features: np.ndarray, labels: np.ndarray, classes: list[str]) -> str:
    from sklearn.manifold import TSNE

    tsne = TSNE(perplexity=min(30, (len(features) - 1) / 3), max_iter=500, init="random", random_state=0)
    points = tsne.fit_transform(features)
    figure, axis = _canvas()
    present = np.unique(labels)
    dots = [axis.scatter(*points[labels == label].T, 9, COLOURS[label % len(COLOURS)]) for label in present]
    figure.legend(
        dots[:16],
        [classes[label][:20] for label in present[:16]],
        loc="outside lower center",
        ncols=4,
        frameon=False,
        fontsize=9,
    )
    axis.set(xticks=[], yticks=[])
    return data_address(figure)


def heat_overlay(image: np.ndarray, heat: np.ndarray) -> str:
    colours = colormaps["inferno"](heat / max(heat.max(), 1e-6))[..., :3] * 255
    return data_address((0.5 * image + 0.5 * colours).astype(np.uint8))
