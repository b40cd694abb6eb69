"""How often the models and the detector are right."""

from typing import Any

from modeling_mimic.evaluation.metrics import percent
from modeling_mimic.labels import EXPRESSIONS

from ..records import load
from . import NOT_MEASURED, Cells

_MODELS = (
    ("nano", "ferplus"),
    ("nano-1", "ferplus"),
    ("mimic-dinov2", "ferplus"),
    ("mimic-tiny", "ferplus"),
    ("mimic-base", "ferplus"),
    ("mimic-base", "fer2013"),
    ("multi-granularity", "fer2013"),
    ("lbp-cnn", "fer2013"),
)
_SETS = {"taiwanese": "Taiwanese portraits", "ckplus": "CK+48", "muxspace": "muxspace news photos"}


def accuracy() -> Cells:
    rows = [
        [
            "Model",
            "Data",
            "Epochs",
            "Test images",
            "Accuracy",
            "95% interval",
            "Without leaked images",
            "Mean recall",
            "ECE",
            "Trained on",
        ]
    ]
    for model, dataset in _MODELS:
        if (run := load("accuracy").get(model, {}).get(dataset)) is None:
            rows.append([f"`{model}`", dataset, "", "", NOT_MEASURED, *[""] * 5])
            continue
        hardware = run["hardware"].get("gpu") or f"{run['hardware']['cpu']}, {run['hardware']['threads']} thread"
        scores = [percent(run["accuracy"]), " to ".join(map(percent, run["accuracy_interval"]))]
        scores += [percent(run["accuracy_without_leaks"]), percent(run["mean_recall"]), f"{run['ece']:.3f}"]
        rows.append(
            [f"`{model}`", dataset, f"{run['recipe']['training']['epochs']:g}", f"{run['images']:,}", *scores, hardware]
        )
    return rows


def outside() -> Cells:
    rows = [["Set", "Images", "Model", "Accuracy", "Mean recall", "ECE", "Withheld", "Same label mirrored"]]
    for name, runs in load("outside")["reporting"].items():
        for model, run in sorted(runs.items(), key=lambda item: (item[0] == "fer", item[0])):
            shares = [percent(run.get(key)) for key in ("accuracy", "mean_recall", "withheld", "same_label_mirrored")]
            rows.append(
                [_SETS[name], f"{run['images']:,}", f"`{model}`", *shares[:2], f"{run['ece']:.3f}", *shares[2:]]
            )
    return rows


def outside_recall() -> Cells:
    runs = load("outside")["reporting"]
    rows = [
        [_SETS[name], *(percent(runs[name]["nano"]["recall"].get(label)) for label in EXPRESSIONS)] for name in runs
    ]
    return [["`nano`'s recall", *EXPRESSIONS], *rows]


def headline_outside() -> Cells:
    """Accuracy / mean recall, with the models side by side."""

    def cell(run: dict[str, Any] | None) -> str:
        return f"{percent(run['accuracy'])} / {percent(run['mean_recall'])}" if run else NOT_MEASURED

    models = ("nano", "nano-1", "fer")
    sets = {"FERPlus test": {model: runs.get("ferplus") for model, runs in load("accuracy").items()}}
    sets |= {_SETS[name]: runs for name, runs in load("outside")["reporting"].items()}
    rows = [[name, *(cell(runs.get(model)) for model in models)] for name, runs in sets.items()]
    return [["Accuracy / mean recall", *(f"`{model}`" for model in models)], *rows]


def lift() -> Cells:
    run = load("accuracy")["nano"]["ferplus"]
    rows = [
        [name, percent(each["accuracy"]), percent(each["mean_recall"])]
        for name, each in (("As shipped", run), ("Without the lift", run["without_lift"]))
    ]
    return [["`nano` on the FERPlus test split", "Accuracy", "Mean recall"], *rows]


def pasted_faces() -> Cells:
    keys = ("accuracy_on_crops", "accuracy_through_detector", "missed", "withheld")
    rows = [
        [name, f"{run['images']:,}", *(percent(run[key]) for key in keys)]
        for name, run in load("inference")["pasted_faces"].items()
    ]
    return [["Detector", "Faces", "Accuracy on the crops", "Through the detector", "Missed", "Withheld"], *rows]


def unreadable() -> Cells:
    runs = load("inference")["unreadable"]
    shares = {
        "found": "Crowds: faces of 40 pixels and up that are found",
        "plain_faces_labelled": "Of those with typical pose and no occlusion, labelled",
        "labels_on_no_face": "Labelled boxes that match no face",
        "turned_with_the_same_label": "Turned photos with the upright photo's answer",
        "turned_with_another_label": "Turned photos with another label",
    }
    return [
        ["Detector", *runs],
        *([title, *(percent(run[key]) for run in runs.values())] for key, title in shares.items()),
        ["Labels in the video's 1,394 frames", *(str(run["labels_in_the_video"]) for run in runs.values())],
    ]


def pretraining() -> Cells:
    run = load("pretraining")["mae-pretrain"]
    losses = {entry["step"]: entry["eval_loss"] for entry in run["history"] if "eval_loss" in entry}
    losses[run["steps"]] = run["validation_loss"]
    return [["Step", *map(str, losses)], ["Validation loss", *(f"{loss:.3f}" for loss in losses.values())]]


def people() -> Cells:
    rows = [
        [
            name,
            f"{run['returns']:,}",
            *(percent(run[key] / run["returns"]) for key in ("own_id", "first_id")),
            f"{run['shared_ids']} of {run['ids']}",
        ]
        for name, run in load("video")["people"].items()
    ]
    return [["Detector", "Returns", "With an id of their own from before", "With their first id", "Shared ids"], *rows]
