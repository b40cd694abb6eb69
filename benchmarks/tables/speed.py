"""Time and memory."""

from modeling_mimic.evaluation.metrics import percent

from ..records import load
from . import NOT_MEASURED, Cells

_JOBS = {
    "face": "A face crop",
    "photo": "A 512x512 photo, decoded",
    "photo_file": "The same, from its PNG file",
    "large_photo_file": "A 12-megapixel JPEG file",
    "video": "The carphone video, 120 frames",
    "group_video": "1080p with seven faces, 60 frames",
    "cold_start": "Cold start to the first result",
}


def inference(jobs: tuple[str, ...] = tuple(_JOBS)) -> Cells:
    speed = load("inference")["speed"]
    rows = [["One thread", "mimic-fer", "OpenCV YuNet pipeline", "`fer`", "Ratio to the OpenCV pipeline"]]
    for job in jobs:
        times = [1000 * speed[tool][job]["seconds"] for tool in ("mimic_fer", "opencv_yunet", "fer")]
        rows.append(
            [_JOBS[job], *(f"{time:,.{2 if time < 10 else 0}f} ms" for time in times), f"{times[1] / times[0]:.2f}x"]
        )
    return rows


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


def cores() -> Cells:
    rows = [
        [name, f"{run['one']:.1f} s", f"{run['two']:.1f} s", f"{run['one'] / run['two']:.2f}x"]
        for name, run in load("video")["cores"].items()
    ]
    return [["`predict`", "One core", "Two cores", "Ratio"], *rows]


def an_hour() -> Cells:
    rows = [
        [
            f"`{name.partition(', ')[0]}`",
            name.partition(", ")[2],
            f"{run['seconds']:.1f} s",
            f"{run['peak_mb']:,.0f} MB" if "peak_mb" in run else "-",
        ]
        for name, run in load("video")["an_hour"].items()
    ]
    return [["Job", "Video", "Time", "Peak memory"], *rows]


def applications() -> Cells:
    runs = load("video")["interfaces"]
    return [
        ["Images", *runs["1"]],
        *([count, *(f"{1000 * each:,.1f} ms" for each in run.values())] for count, run in runs.items()),
    ]


def service() -> Cells:
    run = load("video")["service"]
    rates = [
        f"{run['per_second']:.0f}",
        f"{run['batch_per_second']:.0f}",
        percent(run["per_second"] / run["batch_per_second"]),
    ]
    memory = [f"{run[key]:.0f} MB" for key in ("first_mb", "last_mb")]
    return [
        ["Photos a second", "`batch`'s", "Share", "Errors", "Memory at 10 s", "At 60 s"],
        [*rates, str(run["errors"]), *memory],
    ]
