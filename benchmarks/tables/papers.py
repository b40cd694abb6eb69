"""Our figures beside the papers' claims."""

from typing import Any

from modeling_mimic.evaluation.metrics import percent
from modeling_mimic.training.runs.study import study_cells

from ..records import load
from . import NOT_MEASURED, Cells


def beside_paper(model: str, papers: dict[str, str]) -> Cells:
    ours = {dataset: percent(run["accuracy"]) for dataset, run in load("accuracy").get(model, {}).items()}
    return [
        ["Data", "The paper", f"`{model}`"],
        *([data, theirs, ours.get(data, NOT_MEASURED)] for data, theirs in papers.items()),
    ]


def beside_baseline(model: str, baseline: str, claims: tuple[str, str, str]) -> Cells:
    """`claims` are the paper's, for the model, its baseline and the gain."""
    own, paired = load("accuracy")[model]["fer2013"], load("baselines")[model]

    def scores(run: dict[str, Any]) -> list[str]:
        return [percent(run[key]) for key in ("accuracy", "validation_accuracy")]

    def gain(split: str) -> str:
        return "{:+.1f} ({:+.1f} to {:+.1f})".format(
            *(100 * paired["gain"][split][key] for key in ("difference", "low", "high"))
        )

    return [
        ["Accuracy on FER2013", "The paper", "Ours, test", "Ours, validation"],
        [f"`{model}`", claims[0], *scores(own)],
        [baseline, claims[1], *scores(paired["baseline"])],
        ["Gain in points (paired 95% interval)", claims[2], gain("test"), gain("validation")],
    ]


def ckplus_folds() -> Cells:
    by_image, by_subject = (load("studies")[f"ckplus-by-{unit}"]["rows"][0] for unit in ("image", "subject"))
    keys = ("test accuracy", "test mean_recall")
    rows = [
        row | {"variant": name, "figures": {key: row["figures"][key] for key in keys}}
        for name, row in (("By image, as in the paper", by_image), ("By subject", by_subject))
    ]
    header, *cells = study_cells(rows)
    gaps = [f"{100 * (by_image['figures'][key]['mean'] - by_subject['figures'][key]['mean']):.1f}" for key in keys]
    return [
        ["Folds of CK+", "The paper (%)", *header[2:]],
        *([row[0], claim, *row[2:]] for row, claim in zip(cells, ("97.2", "-"), strict=True)),
        ["Difference", "-", *gaps],
    ]


def study(name: str) -> Cells:
    return study_cells(load("studies")[name]["rows"])
