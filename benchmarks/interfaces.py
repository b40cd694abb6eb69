"""Batch inference on face crops through each interface that users call."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from PIL import Image
from transformers import pipeline

from modeling_mimic import Analyzer
from modeling_mimic.artifacts.folder import locate
from modeling_mimic.data.preparation import prepare

from .records import median_seconds


def faces_per_second(model: str, data: str, count: int) -> dict[str, float]:
    """All but `onnx` read the same PNG files. `cli` includes its start-up."""
    faces = prepare(data).split("train")[:count].rgb()
    analyzer = Analyzer(model, cropped=True)
    classify = pipeline("image-classification", str(locate(model)), device=0 if torch.cuda.is_available() else -1)
    with tempfile.TemporaryDirectory() as folder:
        files = [os.path.join(folder, f"{index}.png") for index in range(count)]
        for file, face in zip(files, faces, strict=True):
            Image.fromarray(face).save(Path(file))
        command = [sys.executable, "-m", "modeling_mimic", "predict", folder, "--cropped", "--json", "--model", model]
        jobs = {
            "pipeline": lambda: classify(files, batch_size=32),
            "analyzer": lambda: list(analyzer.run(files)),
            "cli": lambda: subprocess.run(command, capture_output=True, check=True),
            "onnx": lambda: analyzer.classifier(faces),
        }
        return {name: count / median_seconds(job, 1) for name, job in jobs.items()}
