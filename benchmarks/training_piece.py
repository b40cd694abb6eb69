"""One training measurement in a process of its own, so that start-up, compilation and memory are its own."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import TrainerCallback

from modeling_mimic.environment import describe_environment
from modeling_mimic.training.machine.memory import reuse_freed_memory
from modeling_mimic.training.machine.precision import trains_on_cpu
from modeling_mimic.training.runs.assembly import build_trainer, checked_input_size
from modeling_mimic.training.runs.data import held_out, load_data, training_faces
from modeling_mimic.training.runs.recipe import load_recipe

from .records import median_seconds
from .stock_trainer import build_stock_trainer

_MILESTONES = (0.89, 0.90)
_LONGEST_RACE = 450  # seconds, so that a piece ends within nine minutes


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.time()


class Stopwatch(TrainerCallback):
    """Reads the clock at a few steps only, since reading it waits for the GPU."""

    def __init__(self, warm_steps: int) -> None:
        self.warm_steps = warm_steps
        self.at: dict[int, float] = {}
        self.seconds_to = dict.fromkeys(map(str, _MILESTONES))

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.at[0] = now()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save = False
        if state.global_step in (1, self.warm_steps, state.max_steps):
            self.at[state.global_step] = now()

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, float], **_: Any) -> None:
        elapsed = now() - self.at[0]
        for milestone in _MILESTONES:
            if metrics["eval_accuracy"] >= milestone and self.seconds_to[str(milestone)] is None:
                self.seconds_to[str(milestone)] = elapsed
        control.should_training_stop |= all(self.seconds_to.values()) or elapsed > _LONGEST_RACE


def matrix_rate(device: torch.device, precision: str) -> float:
    """Return the floating-point operations a second of one large product, in the precision that training uses."""
    side = 8192 if device.type == "cuda" else 1024
    matrix = torch.randn(side, side, dtype=getattr(torch, precision), device=device)
    return 2 * side**3 / median_seconds(lambda: (matrix @ matrix, now()), 10)


def vit_operations(config: Any) -> float:
    """Return the matrix operations of one view, forward and backward."""
    tokens, width = 1 + (config.image_size // config.patch_size) ** 2, config.hidden_size
    return 6 * tokens * config.num_hidden_layers * width * (4 * width + 2 * config.intermediate_size + 2 * tokens)


def measure(piece: dict[str, Any]) -> dict[str, Any]:
    """With `steps`, measure throughput; without, race the whole recipe to the validation milestones."""
    steps = piece["steps"]
    recipe = load_recipe(piece["recipe"], piece["overrides"] + ([f"training.max_steps={steps}"] if steps else []))
    if trains_on_cpu() and not piece["stock"]:
        reuse_freed_memory()
    faces = load_data(recipe, [piece["data"]], [], checked_input_size(recipe))
    with tempfile.TemporaryDirectory() as folder:
        validation = None if steps else held_out(recipe, faces, "validation")
        trainer: Any = build_trainer(recipe, training_faces(recipe, faces), validation, Path(folder))
        if piece["stock"]:
            trainer = build_stock_trainer(recipe, faces, Path(folder), trainer.args, pretrained=not steps)
        watch = Stopwatch(warm_steps=max((steps or 0) // 4, 2))
        trainer.add_callback(watch)
        trainer.train()
    if not steps:
        return {"seconds_to_validation_accuracy": watch.seconds_to, "seed": recipe.training.seed}
    device, views = trainer.args.device, recipe.training.batch_size * recipe.augmentation.views
    step_seconds = (watch.at[steps] - watch.at[watch.warm_steps]) / (steps - watch.warm_steps)
    peak = torch.cuda.max_memory_allocated() if device.type == "cuda" else resource.getrusage(0).ru_maxrss * 1024
    precision = getattr(trainer, "precision", "bfloat16" if trainer.args.bf16 else "float32")
    figures = {
        "precision": precision,
        "views_per_second": views / step_seconds,
        "views_per_step": views,
        "image_size": recipe.model.image_size,
        "peak_memory_gb": peak / 1e9,
        "start_up_seconds": watch.at[0] - psutil.Process().create_time(),
        "first_step_extra_seconds": max(watch.at[1] - watch.at[0] - step_seconds, 0),  # compilation, on a GPU
        "seed": recipe.training.seed,
    }
    if recipe.model.name == "mimic":
        figures["share_of_matrix_rate"] = (
            vit_operations(trainer.model.config) * views / step_seconds / matrix_rate(device, precision)
        )
    return figures


if __name__ == "__main__":
    print(json.dumps({"figures": measure(json.loads(sys.argv[1])), **describe_environment()}))
