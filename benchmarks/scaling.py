"""Time and memory as the input grows: data preparation, long videos, large folders, and a user's first steps."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from modeling_mimic.data.preparation import prepare
from modeling_mimic.environment import describe_environment
from modeling_mimic.images import resize

from .films import pixels_of
from .records import record

_READY_TO_TRAIN = """import sys
from modeling_mimic.data.preparation import prepare
from modeling_mimic.data.splits import with_validation
with_validation(prepare(sys.argv[1])).split("train").images()"""


def watch(*arguments: object, cache: Path) -> dict[str, float]:
    """Run Python, and return its seconds and the peak resident memory of it and its workers together."""
    environment = os.environ | {"MIMIC_FER_CACHE": str(cache)}
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, env=environment)
    while process.poll() is None:
        try:
            peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"failed: {arguments}")
    return {"seconds": time.perf_counter() - started, "peak_mb": peak / 1e6}


def command(*arguments: object, cache: Path) -> dict[str, float]:
    return watch("-m", "modeling_mimic", *arguments, cache=cache)


def fer2013_csv(args: argparse.Namespace, folder: Path) -> dict[str, dict[str, float]]:
    return {name: watch("-c", _READY_TO_TRAIN, args.data, cache=folder) for name in ("first time", "from the cache")}


def affectnet_size(args: argparse.Namespace, folder: Path) -> dict[str, dict[str, float]]:
    """Prepare the cropped release's layout, 224-pixel colour JPEGs, at 112 pixels, and train five steps."""
    seeds = folder / "seeds"
    seeds.mkdir()
    for index, face in enumerate(prepare(args.data)[:4000].rgb()):
        Image.fromarray((resize(face, 224, 224) * (1, 0.8, 0.7)).astype(np.uint8)).save(seeds / f"{index}.jpg")
        np.save(seeds / f"{index}.npy", np.array(str(index % 8)))
    figures = {}
    for count in (29_000, 290_000):
        home = folder / str(count) / "train_set"
        for part, seed_suffix, ending in (("images", "jpg", ".jpg"), ("annotations", "npy", "_exp.npy")):
            (home / part).mkdir(parents=True)
            for index in range(count):
                os.link(seeds / f"{index % 4000}.{seed_suffix}", home / part / f"{index}{ending}")
        options = ("--max-steps", 5, "--set", "model.image_size=112", "data.max_eval_images=200")
        figures[f"{count:,} images"] = command(
            "train", "nano-1", "--data", home.parent, "--output", folder / f"run{count}", *options, cache=folder
        )
    return figures


def many_files(args: argparse.Namespace, folder: Path) -> dict[str, dict[str, float]]:
    Image.fromarray(pixels_of(args.video)[0]).save(folder / "photo.jpg")
    figures = {}
    for count in (1000, 10_000):
        (folder / str(count)).mkdir()
        for index in range(count):
            os.link(folder / "photo.jpg", folder / str(count) / f"{index}.jpg")
        figures[f"{count:,} files"] = command("predict", folder / str(count), "--json", cache=folder)
    return figures


def own_classes(args: argparse.Namespace, folder: Path) -> dict[str, dict[str, float]]:
    faces, figures = prepare(args.data).split("train").labelled(), {}
    faces = faces[faces.labels < 3]
    for count in (200, 2000):
        data, run = folder / str(count), folder / f"run{count}"
        for index, (face, label) in enumerate(zip(faces[:count].rgb(), faces.labels, strict=False)):
            (data / f"class {label}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(face).save(data / f"class {label}" / f"{index}.png")
        figures[f"fine-tune nano, {count:,} images"] = command(
            "train", "nano-finetune", "--data", data, "--output", run, cache=folder
        )
        figures[f"evaluate, {count:,} images"] = command(
            "evaluate", run, "--data", data, "--output", run / "report", cache=folder
        )
    return figures | {"export": command("export", run, "--output", folder / "export", cache=folder)}


def main() -> None:
    jobs = {job.__name__: job for job in (fer2013_csv, many_files, own_classes, affectnet_size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder with fer2013.csv and fer2013new.csv")
    parser.add_argument("--video", required=True)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    args = parser.parse_args()
    for name in args.only:
        with tempfile.TemporaryDirectory() as folder:
            record("scaling", ["jobs", name], jobs[name](args, Path(folder)))
    record("scaling", [], describe_environment())


if __name__ == "__main__":
    main()
