"""Video and the interfaces for applications: a second core, seeking, an hour's memory, `stream` and `batch`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice, product
from pathlib import Path

import av
import cv2
from PIL import Image

from modeling_mimic import Analyzer
from modeling_mimic.environment import describe_environment
from modeling_mimic.images import decode

from .films import cuts, film, panning, pixels_of
from .outside_sets import taiwanese
from .records import median_seconds, record
from .scaling import command

_PREDICT = (sys.executable, "-m", "modeling_mimic", "predict")


def repeated(video: Path, target: Path, times: int) -> Path:
    """Join a video to itself without encoding it again."""
    with av.open(video) as source, av.open(target, "w") as output:
        original = source.streams.video[0]
        stream, packets = (
            output.add_stream_from_template(original),
            [each for each in source.demux(original) if each.size],
        )
        for turn, each in product(range(times), packets):
            packet, offset = av.Packet(bytes(each)), turn * (original.duration or 0)
            packet.pts, packet.dts, packet.duration = offset + (each.pts or 0), offset + (each.dts or 0), each.duration
            packet.time_base, packet.is_keyframe, packet.stream = each.time_base, each.is_keyframe, stream
            output.mux(packet)
    return target


def copies(photo: str, folder: Path, count: int) -> Path:
    folder.mkdir()
    Image.open(photo).convert("RGB").save(folder / "0.jpg", quality=90)
    for index in range(1, count):
        os.link(folder / "0.jpg", folder / f"{index}.jpg")
    return folder


def seconds_on(cores: int, *arguments: object) -> float:
    started, allowed = time.perf_counter(), sorted(os.sched_getaffinity(0))[:cores]
    line = [*_PREDICT, *map(str, arguments), "--json"]
    subprocess.run(line, stdout=subprocess.DEVNULL, check=True, preexec_fn=lambda: os.sched_setaffinity(0, allowed))
    return time.perf_counter() - started


def cores(args: argparse.Namespace, folder: Path) -> dict[str, dict[str, float]]:
    group = film(folder / "group.mp4", panning(decode(args.group), 150), 30)
    inputs = {
        "carphone, 9,600 frames": repeated(Path(args.video), folder / "long.mp4", 80),
        "1080p with seven faces, 1,200 frames": repeated(group, folder / "large.mp4", 8),
        "2,000 photos of 512x512": copies(args.photo, folder / "photos", 2000),
    }
    rounds = {name: [[seconds_on(n, path) for n in (1, 2)] for _ in range(2)] for name, path in inputs.items()}
    return {
        name: dict(zip(("one", "two"), map(min, zip(*times, strict=True)), strict=True))
        for name, times in rounds.items()
    }


def an_hour(args: argparse.Namespace, folder: Path) -> dict[str, dict[str, float]]:
    """Thirty people, one portrait for each two seconds, at ten frames a second."""
    portraits = sorted(taiwanese(args.outside), key=lambda each: (each.file.name[2:], each.person))[:180]
    small = (cv2.resize(frame, (320, 240)) for frame in cuts([decode(each.file) for each in portraits], 20))
    short = film(folder / "short.mp4", small, 10)
    hour, figures = repeated(short, folder / "hour.mp4", 10), {}
    for name, video in (("6 minutes", short), ("60 minutes", hour)):
        outputs = ("--output", folder / f"{name}.csv", "--summary", folder / f"{name} people.csv")
        figures[f"predict --summary, {name}"] = command("predict", video, *outputs, cache=folder)
        figures[f"summarise, {name}"] = command("summarise", outputs[1], "--output", folder / name, cache=folder)
    figures["predict --resume, at the end of 60 minutes"] = command(
        "predict", hour, *outputs[:2], "--resume", cache=folder
    )
    large = repeated(film(folder / "group.mp4", panning(decode(args.group), 250), 25), folder / "large.mp4", 360)
    for name, video in (("320x240", hour), ("1080p", large)):
        figures[f"predict --start 59:58, an hour of {name}, to the first row"] = {
            "seconds": median_seconds(_first_row(video), 3)
        }
    return figures


def _first_row(video: Path) -> Callable[[], None]:
    def wait() -> None:
        with subprocess.Popen([*_PREDICT, str(video), "--start", "59:58", "--json"], stdout=subprocess.PIPE) as job:
            assert job.stdout and b'"time": 3598' in job.stdout.readline()
            job.kill()

    return wait


def interfaces(args: argparse.Namespace, folder: Path) -> dict[str, dict[str, float]]:
    """Seconds for each image on one thread. The command line's start-up is part of its cost."""
    from transformers import pipeline

    analyzer, find = Analyzer(threads=1), pipeline("facial-expression", threads=1)
    frames, figures = pixels_of(args.video), {}
    for count in (1, 1000):
        files = sorted(map(str, copies(args.photo, folder / str(count), count).iterdir()))
        video = film(folder / f"{count}.mp4", islice(cycle(frames), count), 30)

        def stream(video: Path = video) -> None:
            step = analyzer.stream()
            with av.open(video) as container:
                for frame in container.decode(video=0):
                    step(frame.to_ndarray(format="rgb24"), frame.time or 0)

        jobs: dict[str, Callable[[], object]] = {
            "predict, photos": lambda count=count: seconds_on(1, folder / str(count)),  # type: ignore[misc]
            "batch": lambda files=files: analyzer.batch(files),  # type: ignore[misc]
            "pipeline": lambda files=files: find(files),  # type: ignore[misc]
            "predict, video": lambda video=video: seconds_on(1, video),  # type: ignore[misc]
            "stream, with decoding": stream,
        }
        figures[f"{count:,}"] = {name: median_seconds(job, 3) / count for name, job in jobs.items()}
    return figures


def main() -> None:
    jobs = {job.__name__: job for job in (cores, an_hour, interfaces)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--photo", "--group", "--video", "--detector"):
        parser.add_argument(name, required=True)
    parser.add_argument("--outside", required=True, type=Path, help="the folder that holds the outside sets")
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    args = parser.parse_args()
    os.environ["MIMIC_FER_DETECTOR"] = args.detector
    for name in args.only:
        with tempfile.TemporaryDirectory() as folder:
            record("video", [name], jobs[name](args, Path(folder)))
    record("video", [], describe_environment())


if __name__ == "__main__":
    main()
