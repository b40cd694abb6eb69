"""Inference on one thread beside the peers. The tools take turns, and each figure is the median of the rounds."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from PIL import Image

from modeling_mimic import Analyzer
from modeling_mimic.environment import describe_environment
from modeling_mimic.images import decode

from .films import film, panning
from .records import record

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "TF_NUM_INTRAOP_THREADS"), "1")
_SMALL_CNN = """<ir_version: 9, opset_import: ["": 17]> cnn (float[1, 1, 48, 48] x) => (float[1, 7] y) {
    a = Conv<pads=[1, 1, 1, 1]>(x, w0) b = Relu(a) c = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(b)
    d = Conv<pads=[1, 1, 1, 1]>(c, w1) e = Relu(d) f = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(e)
    g = Conv<pads=[1, 1, 1, 1]>(f, w2) h = Relu(g) i = GlobalAveragePool(h) j = Flatten(i) y = MatMul(j, w3)
}"""


def write_inputs(args: argparse.Namespace, folder: Path) -> dict[str, str]:
    """The OpenCV pipeline's classifier has random weights: three convolutions, cheaper than `nano`."""
    model = onnx.parser.parse_model(_SMALL_CNN)
    for index, shape in enumerate([(32, 1, 3, 3), (64, 32, 3, 3), (128, 64, 3, 3), (128, 7)]):
        weights = np.random.default_rng(index).normal(0, 0.1, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{index}"))
    files = {"small_cnn": folder / "cnn.onnx", "face": folder / "face.png", "large_photo": folder / "large.jpg"}
    onnx.save(model, files["small_cnn"])
    photo = Image.open(args.photo).convert("RGB")
    x, y, width, height = Analyzer(detector=args.detector)(photo)[0].box
    photo.crop((x, y, x + width, y + height)).resize((48, 48)).save(files["face"])
    photo.resize((3464, 3464), Image.Resampling.BICUBIC).save(files["large_photo"], quality=90)  # 12 megapixels
    files["group_video"] = film(folder / "group.mp4", panning(decode(args.group), 60), 30)
    return {
        name: str(file)
        for name, file in (files | {"photo": args.photo, "video": args.video, "yunet": args.detector}).items()
    }


def run(*command: str) -> tuple[str, float]:
    started = time.perf_counter()
    output = subprocess.run(command, env=os.environ | _ONE_THREAD, capture_output=True, text=True, check=True).stdout
    return output.splitlines()[-1], time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--photo", "--group", "--video", "--detector"):
        parser.add_argument(name, required=True)
    parser.add_argument("--fer-python", help="the Python of an environment that has the `fer` package")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    pythons = {"mimic_fer": sys.executable, "opencv_yunet": sys.executable} | (
        {"fer": args.fer_python} if args.fer_python else {}
    )
    rounds: dict[str, list[dict[str, Any]]] = {tool: [] for tool in pythons}
    with tempfile.TemporaryDirectory() as folder:
        inputs = json.dumps(write_inputs(args, Path(folder)))
        for _ in range(args.rounds):
            for tool, python in pythons.items():
                contender = (python, "-P", str(Path(__file__).with_name("contenders.py")), tool)
                first: tuple[str, ...] = (*contender, "first", inputs)
                if tool == "mimic_fer":  # the whole command, as users start it
                    first = (python, "-m", "modeling_mimic", "predict", args.photo, "--detector", args.detector)
                timed = json.loads(run(*contender, "all", inputs)[0])
                rounds[tool].append(timed | {"cold_start": {"seconds": run(*first)[1], "found": None}})
    tools = {
        tool: {
            job: runs[0][job] | {"seconds": statistics.median(each[job]["seconds"] for each in runs)} for job in runs[0]
        }
        for tool, runs in rounds.items()
    }
    inputs_used = {
        "photo": Path(args.photo).name,
        "group": Path(args.group).name,
        "video": Path(args.video).name,
        "rounds": args.rounds,
    }
    record("inference", ["speed"], {**tools, **inputs_used, **describe_environment()})


if __name__ == "__main__":
    main()
