"""What a script's trainer saves and pushes: the same files as the command line."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..artifacts.folder import RECORD_FILE
from ..artifacts.membership import save_membership
from ..data.face_set import FaceSet
from ..hub.exporting import complete_in_place
from .recording import record_of, round_of, scores_of, sections_of_script

if TYPE_CHECKING:
    from .trainer import MSCLTrainer


def save_in_full(trainer: "MSCLTrainer", folder: Path, repository: str | None = None) -> None:
    """Every rank must call this. The weights come first, so that nothing after them can lose a training."""
    trainer.publish_to(folder)
    given = {"train": trainer.train_dataset, "validation": trainer.eval_dataset, "test": trainer.test_dataset}
    marks = {split: faces.marks() for split, faces in given.items() if isinstance(faces, FaceSet)}
    # The Trainer counts no step of an earlier training, so of a model that it has not trained it knows nothing.
    record = record_of(trainer, sections_of_script(trainer), [round_of(trainer)]) if trainer.state.global_step else None
    if record and trainer.objective.needs_labels and "train" in marks:
        was_training = trainer.model.training
        for split in ("validation", "test"):
            if split in marks and len(part := given[split].labelled()):
                setattr(record, split, scores_of(trainer.predict(part).predictions, part, marks["train"]))
        trainer.model.train(was_training)
    if not trainer.args.should_save:
        return
    if record:
        record.save(folder / RECORD_FILE)
    if record and "train" in marks:
        save_membership(folder, dict.fromkeys(given, marks["train"][:0]) | marks)
    complete_in_place(folder, repository)
