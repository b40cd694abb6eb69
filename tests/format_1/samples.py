"""The commands behind `samples.zip`. Run this file with release 0.1.0 (commit 8f91bea) on the path to write it anew.

Each run is there twice: `stopped/NAME` was cut short, and `finished/NAME` is what 0.1.0 made of the same command.
"""

import os
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest import mock

ARCHIVE = Path(__file__).with_name("samples.zip")
_VIT = "--set model.start=vit model.image_size=16 model.projection_size=8"
_SHORT = "--max-steps 6 --set training.checkpoint_steps=3 training.batch_size=8"
_RESNET = "--set model.embedding_size=4 model.hidden_sizes=[4,8] model.depths=[1,1] model.image_size=16"
_LBP = "--set model.channels=[2,2,2,2,2] model.hidden_size=4 data.reshuffles=2"

# The command, and how many checkpoints it writes before it is stopped.
RUNS = {
    # Fewer images than a batch, and an epoch that `min_steps` stretched to 100 steps.
    "mscl": (f"train mimic-tiny --data shapes {_VIT} training.epochs=1 training.checkpoint_steps=95", 1),
    "linear-head": (
        f"train mimic-base --data shapes {_SHORT} {_VIT} model.projection_head=linear optimizer.name=muon",
        1,
    ),
    "unused-head": (f"train mimic-base --data shapes {_SHORT} {_VIT} objective.name=cross_entropy", 1),
    "nano": (f"train nano --data shapes {_SHORT} {_RESNET}", 1),
    "own-recipe": (f"train own.yaml --data shapes {_SHORT} {_RESNET}", 1),
    "lbp-cnn": (f"train lbp-cnn --data shapes {_SHORT} {_LBP}", 3),
    "photos": (f"train nano --data photos {_SHORT} {_RESNET} data.crop=detect", 1),
    "nano-finetune": (f"train nano-finetune --data shapes {_SHORT}", 0),
    "study": (f"study nano --data shapes {_SHORT} {_RESNET} --seeds 0 1 2", 3),
}


def arguments(name, output):
    return [*shlex.split(RUNS[name][0]), "--output", str(output)]


def write_photos():
    """Too large to store, and the same wherever they are made."""
    import numpy as np
    from matplotlib.cbook import get_sample_data
    from PIL import Image

    portrait = np.asarray(Image.open(get_sample_data("grace_hopper.jpg")))[::2, ::2]
    for name, flip in (("left", 1), ("right", -1)):
        Path("photos", name).mkdir(parents=True)
        for index in range(6):
            Image.fromarray(portrait[3 * index :, 2 * index :][:, ::flip]).save(f"photos/{name}/{index}.png")


def _write_inputs():
    from transformers import ViTConfig, ViTModel

    from tests.support import write_class_folders

    write_class_folders(Path("shapes/train"), 6, seed=0)
    write_class_folders(Path("shapes/test"), 2, seed=1)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    ViTModel(ViTConfig(**sizes, image_size=16, patch_size=4), add_pooling_layer=False).save_pretrained("vit")
    Path("own.yaml").write_text("extends: nano\nobjective: {name: distillation, teacher: finished/mscl}\n")
    write_photos()


def _stopped(name):
    from modeling_mimic.training.mscl_trainer import MSCLTrainer

    from modeling_mimic.cli import main

    allowed, save = iter(range(RUNS[name][1])), MSCLTrainer._save_checkpoint

    def save_or_stop(*args):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        save(*args)

    with mock.patch.object(MSCLTrainer, "_save_checkpoint", save_or_stop):
        assert main(arguments(name, f"stopped/{name}")) == 130


def _write_archive():
    from modeling_mimic.cli import main

    _write_inputs()
    for name in RUNS:
        assert main(arguments(name, f"finished/{name}")) == 0
        _stopped(name)
    assert main(["export", "finished/mscl", "--output", "exports/mscl"]) == 0
    assert main(["export", "finished/lbp-cnn", "--output", "exports/lbp-cnn"]) == 0
    assert main(["data", "convert", "shapes", "--output", "converted", "--parquet"]) == 0
    shutil.rmtree("photos")
    shutil.rmtree("finished/nano-finetune/model")  # 3 MB
    shutil.make_archive(str(ARCHIVE.with_suffix("")), "zip")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as cache, chdir(work):
        os.environ.update(MIMIC_FER_DETECTOR="cascade", MIMIC_FER_CACHE=cache)
        _write_archive()
