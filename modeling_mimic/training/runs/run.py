"""A whole run: data, training, calibration on validation, one look at the test split, the model and its record."""

import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from accelerate import PartialState
from scipy.special import softmax

from ...artifacts.folder import DIGESTS_FILE, RECORD_FILE, RECORD_FORMAT
from ...data.face_set import FaceSet
from ...data.splits import with_validation
from ...data.streaming import ImageStream
from ...environment import describe_environment
from ...evaluation.calibration import MIN_IMAGES, Calibration, fit_calibration
from ...evaluation.metrics import score
from ...files import staged, write_json
from ...models.saving import rescale_logits
from ..machine.memory import reuse_freed_memory
from .assembly import build_trainer, trains_on_cpu
from ..trainer import MSCLTrainer
from .recipe import Recipe
from .reconstructions import save_reconstructions
from .data import held_out, load_data, training_faces
from .folder import RESULTS_FILE, claimed, require_usable


@dataclass
class _Round:
    """One training from the initial weights. A run has several only if it reshuffles."""

    trainer: MSCLTrainer
    summary: dict[str, Any]
    validation_logits: np.ndarray | None = None


def run_recipe(recipe: Recipe, data: Sequence[str], output: Path, datasets: Sequence[str] = ()) -> dict[str, Any]:
    """Train, and return what `output/results.json` holds. An unfinished run of the same recipe and data is resumed."""
    require_usable(output)
    state = PartialState(cpu=trains_on_cpu())
    if trains_on_cpu():
        reuse_freed_memory()
    faces = None if recipe.data.stream else load_data(recipe, data, datasets)
    # Built before the folder is claimed, so that a bad start checkpoint leaves no run behind.
    first = _trainer_for_round(recipe, faces, data, output, 0)
    content = list(data) if faces is None else faces.content_id()
    identity = {"recipe": recipe.as_dict(), "data": content, "number of processes": state.num_processes}
    with claimed(output, identity) if state.is_main_process else nullcontext():
        state.wait_for_everyone()
        rounds = [_train(first)]
        rounds += [
            _train(_trainer_for_round(recipe, faces, data, output, index)) for index in range(1, recipe.data.reshuffles)
        ]
        kept = max(range(len(rounds)), key=lambda index: rounds[index].summary.get("validation_accuracy", 0))
        trainer, calibration = rounds[kept].trainer, None
        record = _record(recipe, trainer) | {"rounds": [each.summary for each in rounds], "kept_round": kept}
        if faces is not None and recipe.objective.needs_labels:
            calibration = _calibrate(recipe, rounds[kept])
            record["calibration"] = calibration and asdict(calibration)
            record |= _scores(rounds[kept], held_out(recipe, faces, "test"), calibration)
        else:
            save_reconstructions(trainer, output / "reconstructions.png")
        _finish(trainer, calibration, record, output)
    return record


def _trainer_for_round(
    recipe: Recipe, faces: FaceSet | None, data: Sequence[str], output: Path, index: int
) -> MSCLTrainer:
    folder = output / "checkpoints" / f"round-{index}"
    if faces is None:
        return build_trainer(recipe, ImageStream.open(data[0], recipe.model.image_size), None, folder)
    if recipe.data.reshuffles > 1:
        faces = with_validation(faces, seed=index, reshuffle=True)
    return build_trainer(recipe, training_faces(recipe, faces), held_out(recipe, faces, "validation"), folder)


def _train(trainer: MSCLTrainer) -> _Round:
    seconds = trainer.train(resume_from_checkpoint=True).metrics["train_runtime"]
    shown = ("step", "loss", "eval_loss", "eval_accuracy")
    history = [{key: round(entry[key], 4) for key in shown if key in entry} for entry in trainer.state.log_history]
    summary = {
        "steps": trainer.state.global_step,
        "seconds_since_last_start": round(seconds, 1),
        "history": [entry for entry in history if len(entry) > 1],
    }
    if trainer.eval_dataset is None:
        return _Round(trainer, summary)
    logits, _, metrics = trainer.predict(trainer.eval_dataset, metric_key_prefix="validation")
    return _Round(
        trainer,
        summary | {key: metrics[key] for key in ("validation_accuracy", "validation_loss") if key in metrics},
        logits,
    )


def _record(recipe: Recipe, trainer: MSCLTrainer) -> dict[str, Any]:
    """Describe the run for the model's card. The record is published, so it holds no local path."""
    sections = recipe.as_dict()
    for section, key in (("model", "start"), ("objective", "teacher")):
        source = sections[section].get(key)
        if source and source != "nano" and Path(source).exists():
            sections[section][key] = "a local checkpoint"
    train = trainer.train_dataset
    data: dict[str, Any] = {"dataset": "a stream"}
    if isinstance(train, FaceSet):
        data = {key: train.info[key] for key in ("dataset", "label_rule", "crop", "sources")}
        data |= {"train_images": len(train), "skipped_files": len(train.info["skipped"])}
    environment = describe_environment()
    environment["hardware"]["processes"] = trainer.args.world_size
    return {"format": RECORD_FORMAT, "recipe": sections, "data": data, **environment}


def _calibrate(recipe: Recipe, kept: _Round) -> Calibration | None:
    logits, trainer, options = kept.validation_logits, kept.trainer, recipe.calibration
    if not options.enabled or logits is None or len(logits) < MIN_IMAGES:
        return None
    prior = trainer.train_dataset.votes.mean(axis=0)
    return fit_calibration(logits, trainer.eval_dataset.labels, prior, options.recall_weight, options.per_class)


def _scores(kept: _Round, test: FaceSet, calibration: Calibration | None) -> dict[str, Any]:
    trainer, scores = kept.trainer, {}
    test_logits = trainer.predict(test).predictions if len(test) else None
    for split, part, logits in (
        ("validation", trainer.eval_dataset, kept.validation_logits),
        ("test", test, test_logits),
    ):
        if logits is not None:
            logits = (logits + np.array(calibration.offsets)) / calibration.temperature if calibration else logits
            scores[split] = score(softmax(logits, axis=1), part, trainer.train_dataset.digests)
    return scores


def _finish(trainer: MSCLTrainer, calibration: Calibration | None, record: dict[str, Any], output: Path) -> None:
    """Write the model, then the results, which mark the run as finished."""
    if not trainer.is_world_process_zero():
        trainer.save_model(str(output))  # takes part in gathering sharded weights, and writes nothing
    else:
        shutil.rmtree(output / "model", ignore_errors=True)  # from a try that was killed just before its results
        with staged(output / "model") as draft:
            trainer.save_model(str(draft))
            if calibration:
                rescale_logits(draft, calibration.offsets, calibration.temperature)
            if isinstance(trainer.train_dataset, FaceSet):
                np.save(draft / DIGESTS_FILE, trainer.train_dataset.digests)
            write_json(draft / RECORD_FILE, record)
        write_json(output / RESULTS_FILE, record)
        shutil.rmtree(output / "checkpoints")
    trainer.accelerator.wait_for_everyone()
