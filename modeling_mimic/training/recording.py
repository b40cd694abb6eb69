"""The record of a training, for a run of the command line and for a user's script alike."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

import numpy as np
from pydantic_core import to_jsonable_python
from scipy.special import softmax

from ..artifacts.folder import is_embedded
from ..artifacts.record import FORMAT, Calibration, Round, RunRecord, Scores, TrainingData
from ..data.face_set import FaceSet
from ..data.reading import Reading
from ..environment import describe_environment
from ..evaluation.metrics import score, summarise
from ..models.families import family_of
from .format_1 import Sections

if TYPE_CHECKING:
    from .trainer import MSCLTrainer


def round_of(trainer: "MSCLTrainer") -> Round:
    shown, log = ("step", "loss", "eval_loss", "eval_accuracy"), trainer.state.log_history
    history = [{key: round(entry[key], 4) for key in shown if key in entry} for entry in log]
    seconds = next((entry["train_runtime"] for entry in reversed(log) if "train_runtime" in entry), 0)
    return Round(
        steps=trainer.state.global_step,
        seconds_since_last_start=round(seconds, 1),
        history=[entry for entry in history if len(entry) > 1],
    )


def record_of(trainer: "MSCLTrainer", sections: Sections, rounds: list[Round], kept: int = 0) -> RunRecord:
    """The record is published, so it holds no local path."""
    for section, key in (("model", "start"), ("objective", "teacher")):
        source = sections[section].get(key)
        if source and not is_embedded(source) and (Path(source).exists() or Path(source).is_absolute()):
            sections[section][key] = "a local checkpoint"
    train, data = trainer.train_dataset, TrainingData(dataset="a stream")
    if isinstance(train, FaceSet):
        described = {key: train.info[key] for key in ("dataset", "label_rule", "crop", "crop_reason")}
        counts: dict[str, Any] = {"train_images": len(train), "skipped_files": len(train.info["skipped"])}
        data = TrainingData(**described, sources=train.info.get("sources", []), **counts)
    environment = describe_environment()
    environment["hardware"] |= {"processes": trainer.args.world_size, "precision": trainer.precision}
    return RunRecord(format=FORMAT, recipe=sections, data=data, **environment, rounds=rounds, kept_round=kept)


def scores_of(logits: np.ndarray, part: FaceSet, seen: np.ndarray, calibration: Calibration | None = None) -> Scores:
    logits = (logits + np.array(calibration.offsets)) / calibration.temperature if calibration else logits
    scores = score(softmax(logits, axis=1), part, seen)
    if calibration and calibration.lift and any(calibration.lift):
        figures = summarise(softmax(logits - np.array(calibration.lift) / calibration.temperature, axis=1), part.labels)
        scores["without_lift"] = {key: figures[key] for key in ("accuracy", "mean_recall")}
    return scores


def sections_of_script(trainer: "MSCLTrainer") -> Sections:
    """Say what a script chose, under a recipe's keys."""
    args, objective = trainer.args, trainer.objective
    ours = dataclasses.is_dataclass(objective) and type(objective).__module__.startswith(str(__package__))
    start = getattr(trainer.model, "name_or_path", None) or None
    optimizer = {
        "learning_rate": args.learning_rate,
        "weight_decay": args.weight_decay,
        "beta2": args.adam_beta2,
        "warmup": args.warmup_steps,
        "schedule": args.lr_scheduler_type,
        "clip": args.max_grad_norm,
    }
    if trainer.given_optimizer:
        optimizer = {"name": type(trainer.optimizer).__name__}
    training = {
        "epochs": round(trainer.state.epoch or 0, 2),
        "max_steps": trainer.state.max_steps,
        "batch_size": args.per_device_train_batch_size,
        "accumulation": args.gradient_accumulation_steps,
        "seed": args.seed,
        "keep": "best" if args.load_best_model_at_end else "last",
    }
    sections = {
        "model": {"name": _family_name(trainer.model), "start": start, "image_size": trainer.preprocessing.size},
        "objective": objective if ours else {"name": type(objective).__name__},
        "data": {"class_balance": trainer.class_balance, "edition": Reading().edition},
        "augmentation": trainer.augmentation,
        "optimizer": optimizer if trainer.given_optimizer else dataclasses.asdict(trainer.optimization) | optimizer,
        "training": training,
        "calibration": {"enabled": False},
    }
    return to_jsonable_python(sections)


def _family_name(model: Any) -> str:
    return get_args(get_type_hints(family_of(model))["name"])[0]
