"""From a recipe to a trainer."""

import math
import os
from pathlib import Path
from typing import Any

from transformers import TrainerCallback, set_seed
from transformers.integrations import get_available_reporting_integrations

from ...data.face_set import FaceSet
from ...data.streaming import ImageStream
from ...errors import MimicError
from ..config import MSCLConfig
from ..machine.precision import launcher_precision, trains_on_cpu
from ..trainer import MSCLTrainer
from .progress import show_progress
from .recipe import Recipe

_SHORTEST_INTERVAL = 100  # steps between checkpoints, where epochs are shorter
_STREAM_INTERVAL = 1000


class _SkipLastEvaluation(TrainerCallback):
    """The run scores the final weights itself."""

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_evaluate &= state.global_step < state.max_steps


def checked_input_size(recipe: Recipe) -> int:
    """Build the model once, so that whatever cannot work is refused before the data is prepared."""
    if absent := set(recipe.training.report_to) - set(get_available_reporting_integrations()):
        raise MimicError(f"training.report_to names {min(absent)}, which is not an installed logger")
    if recipe.training.precision == "float16" and trains_on_cpu():
        raise MimicError("training.precision float16 needs a GPU")
    recipe.objective.check()
    return recipe.model.build(["one class", "another"], grey=False)[1].preprocessing.size


def build_trainer(
    recipe: Recipe, train: FaceSet | ImageStream, validation: FaceSet | None, folder: Path
) -> MSCLTrainer:
    set_seed(recipe.training.seed)
    classes, grey = (train.classes, train.info["grey"]) if isinstance(train, FaceSet) else ([], False)
    model, spec = recipe.model.build(classes, grey)
    validates = validation is not None and len(validation) > 0
    trainer = MSCLTrainer(
        model,
        _arguments(recipe, len(train) if isinstance(train, FaceSet) else None, validates, folder),
        train,
        validation if validates else None,
        objective=recipe.objective,
        augmentation=recipe.augmentation,
        optimization=recipe.optimizer,
        class_balance=recipe.data.class_balance,
        spec=spec,
    )
    show_progress(trainer)
    if recipe.training.keep == "last":
        trainer.add_callback(_SkipLastEvaluation)
    return trainer


def _arguments(recipe: Recipe, images: int | None, validates: bool, folder: Path) -> MSCLConfig:
    training, optimizer = recipe.training, recipe.optimizer
    if images is None:
        steps, interval = training.max_steps, _STREAM_INTERVAL
    else:
        batches = math.ceil(images / (training.batch_size * int(os.environ.get("WORLD_SIZE", 1))))
        epoch = math.ceil(batches / training.accumulation)
        steps = training.max_steps or max(math.ceil(training.epochs * epoch), training.min_steps)
        interval = epoch * math.ceil(_SHORTEST_INTERVAL / epoch)
    interval = training.checkpoint_steps or interval
    choosing: dict[str, Any] = {}
    if training.keep == "best" and validates:
        choosing = {
            "load_best_model_at_end": True,
            "metric_for_best_model": "accuracy" if recipe.objective.needs_labels else "loss",
        }
    return MSCLConfig(
        output_dir=str(folder),
        max_steps=steps,
        per_device_train_batch_size=training.batch_size,
        gradient_accumulation_steps=training.accumulation,
        learning_rate=optimizer.learning_rate,
        weight_decay=optimizer.weight_decay,
        adam_beta2=optimizer.beta2,
        warmup_steps=optimizer.warmup,
        lr_scheduler_type=optimizer.schedule,
        max_grad_norm=optimizer.clip,
        eval_strategy="steps" if validates else "no",
        eval_steps=interval,
        save_steps=interval,
        logging_steps=min(50, max((steps or 0) // 10, 1)),
        seed=training.seed,
        torch_compile=bool(training.compile) if training.compile is not None else None,
        torch_compile_mode=training.compile if isinstance(training.compile, str) else None,
        report_to=training.report_to,
        dataloader_num_workers=0 if images is not None or trains_on_cpu() else min(os.cpu_count() or 1, 16),
        views_per_pass=training.views_per_pass,
        **choosing,
        **_precision(training.precision),
    )


def _precision(name: str) -> dict[str, Any]:
    if name == "auto" or launcher_precision():
        return {}
    in_bf16 = name == "bfloat16"
    return {"bf16": in_bf16 and not trains_on_cpu(), "cpu_bf16": in_bf16, "fp16": name == "float16"}
