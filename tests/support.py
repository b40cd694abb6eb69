"""Small data and models for the tests."""

import os
import re
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from modeling_mimic.inference.video.encoding import VideoWriter

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("MIMIC_FER_TEST_DATA", ROOT.parent / "shared" / "data"))
CLASSES = ("bright top", "dark top", "stripes")
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64, "image_size": 32}
UNCHANGED = {"area": (1, 1), "rotation": 0, "shift": 0, "flip": 0, "jitter": 0, "erase": 0, "mix": 0}
TRAINING_LIBRARIES = ("torch", "transformers", "datasets", "accelerate", "scipy", "yaml", "pydantic")


def noise(seed, side=48):
    return np.random.default_rng(seed).integers(0, 256, (side, side), dtype=np.uint8)


def shape(label, seed):
    rows = np.arange(48)[:, None]
    return (noise(seed) // 32 + [240 - 5 * rows, 5 * rows, 200 * (rows // 6 % 2)][label]).astype(np.uint8)


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)
    return path


def write_video(path, frames, times):
    with closing(VideoWriter(path, *frames[0].shape[1::-1])) as writer:
        for frame, time in zip(frames, times, strict=True):
            writer.write(frame, time)
    return path


def write_class_folders(folder, count, seed=0, names=CLASSES):
    for label, name in enumerate(names):
        for index in range(count):
            save(folder / name / f"{index}.png", shape(label % 3, [seed, label, index]))
    return folder


def shape_dataset(count=16, seed=0):
    import datasets

    labels = [index % 3 for index in range(count)]
    images = [Image.fromarray(shape(label, [seed, index])) for index, label in enumerate(labels)]
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=list(CLASSES)))
    return datasets.Dataset.from_dict({"image": images, "label": labels}, features)


def tiny_vit():
    import torch
    from transformers import ViTConfig, ViTForImageClassification

    torch.manual_seed(0)
    return ViTForImageClassification(ViTConfig(**SMALL, patch_size=8, num_labels=3))


def tiny_mimic(**options):
    import torch

    from modeling_mimic import MimicConfig, MimicForImageClassification

    torch.manual_seed(0)
    return MimicForImageClassification(MimicConfig(**{**SMALL, "patch_size": 8, "num_labels": 3, **options}))


def python(code, *arguments, without=(), **options):
    """Run code in a new process in which the modules `without` cannot be imported."""
    blocked = f"import sys; sys.modules.update(dict.fromkeys({list(without)}))\n"
    command = [sys.executable, "-P", "-c", blocked + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def command_in_new_process(*arguments, **options):
    return python("from modeling_mimic.cli import main; sys.exit(main())", *arguments, **options)


@contextmanager
def server(*arguments, before="", **environment):
    """Start `serve` or `demo` on a free port. Yield its process, which has the `address`."""
    code = f"import sys\n{before}\nfrom modeling_mimic.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, *map(str, arguments), "--port", "0"]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as process:
        try:
            process.address = re.search(r"http://[\d.:]+", process.stdout.readline())[0]
            yield process
        finally:
            if process.is_running():
                process.terminate()


def arguments(folder, **options):
    from modeling_mimic import MSCLConfig

    defaults = {"max_steps": 6, "per_device_train_batch_size": 4, "use_cpu": True, "disable_tqdm": True}
    return MSCLConfig(str(folder), **defaults | options)


def launch_two_ranks(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # `--cpu` would silently run one rank.
    kind = [] if "--config_file" in command else ["--multi_gpu"]
    options = [*kind, "--num_processes", 2, "--main_process_ip", "127.0.0.1", "--main_process_port", port]
    launcher = [sys.executable, "-m", "accelerate.commands.launch", *map(str, [*options, *command])]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(launcher, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def pipeline_scores(folder, images, classes, **options):
    """Return the stock pipeline's [images, classes] probabilities."""
    from transformers import pipeline

    answers = pipeline("image-classification", folder, **options)(list(images), top_k=len(classes))
    return np.array([[{s["label"]: s["score"] for s in scores}[name] for name in classes] for scores in answers])
