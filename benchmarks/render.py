"""Write the figures in `results/` into the README and the docs, between `<!-- table:NAME -->` markers."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from modeling_mimic.evaluation.metrics import percent
from modeling_mimic.labels import EXPRESSIONS
from modeling_mimic.text import markdown_table
from modeling_mimic.training.runs.study import study_cells

from .records import load

ROOT = Path(__file__).parents[1]
NOT_MEASURED = "not measured"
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
_JOBS = {
    "face": "A face crop",
    "photo": "A 512x512 photo, decoded",
    "photo_file": "The same, from its PNG file",
    "large_photo_file": "A 12-megapixel JPEG file",
    "video": "The carphone video, 120 frames",
    "cold_start": "Cold start to the first result",
}
Cells = list[list[str]]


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


def beside_paper(model: str, papers: dict[str, str]) -> Cells:
    ours = {dataset: percent(run["accuracy"]) for dataset, run in load("accuracy").get(model, {}).items()}
    return [
        ["Data", "The paper", f"`{model}`"],
        *([data, theirs, ours.get(data, NOT_MEASURED)] for data, theirs in papers.items()),
    ]


def inference(jobs: tuple[str, ...] = tuple(_JOBS)) -> Cells:
    speed = load("inference")["speed"]
    rows = [["One thread", "mimic-fer", "OpenCV YuNet pipeline", "`fer`", "Ratio to the OpenCV pipeline"]]
    for job in jobs:
        times = [1000 * speed[tool][job]["seconds"] for tool in ("mimic_fer", "opencv_yunet", "fer")]
        rows.append(
            [_JOBS[job], *(f"{time:,.{2 if time < 10 else 0}f} ms" for time in times), f"{times[1] / times[0]:.2f}x"]
        )
    return rows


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


def training() -> Cells:
    rows = [
        [
            "Device",
            "Run",
            "Pixels",
            "Views a step",
            "Views/s",
            "Share of the matrix rate",
            "Peak memory",
            "Start-up",
            "First step's extra",
        ]
    ]
    for device in ("cpu", "gpu"):
        results = load("training").get(device, {})
        runs = {"`mimic-base`": results.get("ours"), "stock `Trainer`, ViT-B": results.get("stock_trainer")}
        for name, run in (runs | {f"`{name}`": run for name, run in results.get("recipes", {}).items()}).items():
            if run is None:
                rows.append([device.upper(), name, "", "", NOT_MEASURED, *[""] * 4])
                continue
            speed = [
                str(run["image_size"]),
                str(run["views_per_step"]),
                f"{run['views_per_second']:,.1f}",
                percent(run.get("share_of_matrix_rate")),
            ]
            costs = [
                f"{run['peak_memory_gb']:.1f} GB",
                f"{run['start_up_seconds']:.0f} s",
                f"{run['first_step_extra_seconds']:.1f} s",
            ]
            rows.append([device.upper(), name, *speed, *costs])
    return rows


def targets() -> Cells:
    gpu, base = load("training").get("gpu", {}), load("accuracy").get("mimic-base", {})
    race = {name: run["seconds_to_validation_accuracy"] for name, run in gpu.get("race", {}).items()}

    def seconds(name: str, share: str) -> str | None:
        return (
            None if name not in race else "not reached" if race[name][share] is None else f"{race[name][share]:.0f} s"
        )

    def share(dataset: str, key: str) -> str | None:
        return percent(base[dataset][key]) if dataset in base else None

    rows = [
        ("Views a second", "4,000", "ours" in gpu and f"{gpu['ours']['views_per_second']:,.0f}"),
        ("Ratio to the stock `Trainer`", "2.3", "ours" in gpu and f"{gpu['ratio_to_stock_trainer']:.2f}"),
        ("Time to 89% on validation", "", seconds("ours", "0.89")),
        ("Time to 90% on validation", "150 s", seconds("ours", "0.9")),
        ("The stock `Trainer`'s time to 90%", "", seconds("stock_trainer", "0.9")),
        ("FERPlus test accuracy", "91.3%", share("ferplus", "accuracy")),
        ("FERPlus mean recall", "78%", share("ferplus", "mean_recall")),
        ("FER2013 test accuracy", "74.2%", share("fer2013", "accuracy")),
    ]
    return [
        ["`mimic-base` on one H100 or H200", "Target", "Measured"],
        *([name, target, figure or NOT_MEASURED] for name, target, figure in rows),
    ]


def interfaces() -> Cells:
    rows = [["Device", "Faces", "`pipeline`", "`Analyzer`", "Command line", "ONNX on decoded faces"]]
    for device, results in load("training").items():
        for count, rates in results.get("batch_inference", {}).items():
            rows.append([device.upper(), count, *(f"{rate:,.0f}" for rate in rates.values())])
    return rows


def scaling() -> Cells:
    jobs = load("scaling")["jobs"]
    rows = [
        [f"`{job}`", size, f"{run['seconds']:.1f} s", f"{run['peak_mb']:,.0f} MB"]
        for job in jobs
        for size, run in jobs[job].items()
    ]
    return [["Job", "Input", "Time", "Peak memory"], *rows]


def lbp() -> Cells:
    rates = load("lbp")["faces_per_second"].items()
    rows = [
        [name, f"{rate['ours']:,.0f}", f"{rate['scikit_image']:,.0f}", f"{rate['ours'] / rate['scikit_image']:.1f}x"]
        for name, rate in rates
    ]
    return [["Faces a second", "Ours", "scikit-image", "Ratio"], *rows]


def pretraining() -> Cells:
    run = load("pretraining")["mae-pretrain"]
    losses = {entry["step"]: entry["eval_loss"] for entry in run["history"] if "eval_loss" in entry}
    losses[run["steps"]] = run["validation_loss"]
    return [["Step", *map(str, losses)], ["Validation loss", *(f"{loss:.3f}" for loss in losses.values())]]


def study(name: str) -> Cells:
    return study_cells(load("studies")[name]["rows"])


TABLES: dict[str, Callable[[], Cells]] = {
    **{
        table.__name__: table
        for table in (
            accuracy,
            outside,
            outside_recall,
            lift,
            inference,
            pasted_faces,
            unreadable,
            training,
            targets,
            interfaces,
            scaling,
            lbp,
            pretraining,
        )
    },
    **{f"study-{name}": partial(study, name) for name in ("mscl", "multi-granularity", "lbp-cnn")},
    "headline-accuracy": lambda: [[row[column] for column in (0, 1, 4, 7, 8)] for row in accuracy()[:6]],
    "headline-outside": headline_outside,
    "headline-speed": partial(inference, ("photo", "video", "cold_start")),
    "paper-mimic": partial(beside_paper, "mimic-base", {"ferplus": "91.24% (ViT-L)", "rafdb": "91.26% (ViT-L)"}),
    "paper-lbp-cnn": partial(beside_paper, "lbp-cnn", {"fer2013": "71.4%", "ckplus": "97.2%"}),
    "paper-multi-granularity": partial(
        beside_paper,
        "multi-granularity",
        {"fer2013": "+0.6 points for detail, +1.13 for regions", "ckplus": "+0.5 and +1.22"},
    ),
}


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def rendered(text: str) -> str:
    def fill(found: re.Match[str]) -> str:
        return f"<!-- table:{found[1]} -->\n{markdown_table(TABLES[found[1]]())}\n<!-- /table -->"

    return re.sub(r"<!-- table:(\S+) -->.*?<!-- /table -->", fill, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in pages():
        page.write_text(rendered(page.read_text(encoding="utf-8")), encoding="utf-8")
