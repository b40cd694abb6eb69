"""A whole run: data, training, calibration on validation, one look at the test split, the model and its record."""

import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...artifacts.folder import RECORD_FILE
from ...artifacts.membership import Membership, save_membership
from ...artifacts.record import Calibration, Round, RunRecord, Scores
from ...data.face_set import FaceSet
from ...data.reading import Reading
from ...data.splits import with_validation
from ...data.streaming import ImageStream
from ...evaluation.calibration import MIN_IMAGES, fit_calibration
from ...files import clear_drafts, staged
from ...labels import positions
from ..machine.memory import reuse_freed_memory
from ..machine.precision import trains_on_cpu
from ..machine.ranks import at_each_ranks_own_pace, join_ranks
from ..recording import record_of, round_of, scores_of
from ..trainer import MSCLTrainer
from .assembly import build_trainer, checked_input_size
from .data import held_out, load_data, training_faces
from .folder import RESULTS_FILE, Identity, claimed, clear_checkpoints, require_usable, round_folder
from .recipe import Recipe
from .reconstructions import save_reconstructions


@dataclass
class _Trained:
    trainer: MSCLTrainer
    summary: Round
    validation_logits: np.ndarray | None = None


@dataclass(frozen=True)
class PreparedRun:
    recipe: Recipe
    data: FaceSet | ImageStream
    identity: Identity


def prepare_run(
    recipe: Recipe, data: Sequence[str], datasets: Sequence[str] = (), reading: Reading | None = None
) -> PreparedRun:
    with at_each_ranks_own_pace():
        size = checked_input_size(recipe)
        loaded = (
            ImageStream.open(data[0], size) if recipe.data.stream else load_data(recipe, data, datasets, size, reading)
        )
    content = loaded.content_id() if isinstance(loaded, FaceSet) else list(data)
    return PreparedRun(recipe, loaded, Identity(recipe, content, join_ranks().num_processes))


def run_recipe(
    recipe: Recipe, data: Sequence[str], output: Path, datasets: Sequence[str] = (), reading: Reading | None = None
) -> RunRecord:
    """Train, and return what `output/results.json` holds. An unfinished run of the same recipe and data is resumed."""
    require_usable(output)
    return run_prepared(prepare_run(recipe, data, datasets, reading), output)


def run_prepared(run: PreparedRun, output: Path) -> RunRecord:
    recipe, state = run.recipe, join_ranks()
    if trains_on_cpu():
        reuse_freed_memory()
    # Built before the folder is claimed, so that a teacher that lacks a class leaves no run behind.
    first = _trainer_for_round(run, output, 0)
    with claimed(output, run.identity) if state.is_main_process else nullcontext():
        state.wait_for_everyone()
        rounds = [_train(first)]
        rounds += [_train(_trainer_for_round(run, output, index)) for index in range(1, recipe.data.reshuffles)]
        kept = max(range(len(rounds)), key=lambda index: rounds[index].summary.validation_accuracy or 0)
        record = record_of(rounds[kept].trainer, recipe.as_dict(), [each.summary for each in rounds], kept)
        if isinstance(run.data, FaceSet) and recipe.objective.needs_labels:
            record.calibration = _calibrate(recipe, rounds[kept])
            test = held_out(recipe, run.data, "test")
            record = record.model_copy(update=_scores(rounds[kept], test, record.calibration))
        else:
            save_reconstructions(rounds[kept].trainer, output / "reconstructions.png")
        _finish(rounds[kept].trainer, record, _membership(run, rounds[kept].trainer, kept), output)
    return record


def _trainer_for_round(run: PreparedRun, output: Path, index: int) -> MSCLTrainer:
    recipe, faces, folder = run.recipe, run.data, round_folder(output, index)
    if isinstance(faces, ImageStream):
        return build_trainer(recipe, faces, None, folder)
    faces = _splits_of_round(recipe, faces, index)
    return build_trainer(recipe, training_faces(recipe, faces), held_out(recipe, faces, "validation"), folder)


def _splits_of_round(recipe: Recipe, faces: FaceSet, index: int) -> FaceSet:
    return with_validation(faces, seed=index, reshuffle=True) if recipe.data.reshuffles > 1 else faces


def _membership(run: PreparedRun, trainer: MSCLTrainer, index: int) -> Membership:
    if isinstance(run.data, ImageStream):
        return {}
    faces = _splits_of_round(run.recipe, run.data, index)
    return {"train": trainer.train_dataset.marks()} | {
        split: faces.split(split).marks() for split in ("validation", "test")
    }


def _train(trainer: MSCLTrainer) -> _Trained:
    trainer.train(resume_from_checkpoint=True)
    summary = round_of(trainer)
    if trainer.eval_dataset is None:
        return _Trained(trainer, summary)
    logits, _, metrics = trainer.predict(trainer.eval_dataset, metric_key_prefix="validation")
    figures = {key: metrics[key] for key in ("validation_accuracy", "validation_loss") if key in metrics}
    return _Trained(trainer, summary.model_copy(update=figures), logits)


def _calibrate(recipe: Recipe, kept: _Trained) -> Calibration | None:
    logits, trainer, options = kept.validation_logits, kept.trainer, recipe.calibration
    if not options.enabled or logits is None or len(logits) < MIN_IMAGES:
        return None
    train, labels = trainer.train_dataset, trainer.eval_dataset.labels
    stated = [*options.lift.values(), 0.0]
    lift = np.array([stated[place] for place in positions(train.classes, options.lift)])
    prior = train.votes.mean(axis=0)
    return fit_calibration(logits, labels, prior, options.recall_weight, options.per_class, lift, options.temperature)


def _scores(kept: _Trained, test: FaceSet, calibration: Calibration | None) -> dict[str, Scores]:
    trainer, scores = kept.trainer, {}
    test_logits = trainer.predict(test).predictions if len(test) else None
    for split, part, logits in (
        ("validation", trainer.eval_dataset, kept.validation_logits),
        ("test", test, test_logits),
    ):
        if logits is not None:
            scores[split] = scores_of(logits, part, trainer.train_dataset.marks(), calibration)
    return scores


def _finish(trainer: MSCLTrainer, record: RunRecord, membership: Membership, output: Path) -> None:
    """Write the model, then the results, which mark the run as finished."""
    if not trainer.is_world_process_zero():
        trainer.publish_to(output)  # takes part in gathering sharded weights, and writes nothing
    else:
        shutil.rmtree(output / "model", ignore_errors=True)  # from a try that was killed just before its results
        clear_drafts((output / "model").resolve())
        with staged(output / "model") as draft:
            trainer.publish_to(draft, record.calibration)
            if membership:
                save_membership(draft, membership)
            record.save(draft / RECORD_FILE)
        record.save(output / RESULTS_FILE)
        clear_checkpoints(output)
    trainer.accelerator.wait_for_everyone()
