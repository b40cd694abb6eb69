"""The record of the run that made a model: `run.json` beside its weights, and the run's `results.json`."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ..errors import MimicError
from ..files import read_json, write_json
from .folder import RECORD_FILE

FORMAT = 2  # of records, recipes and run folders; format 1 is release 0.1.0's
Scores = dict[str, Any]  # as `evaluate` writes them


class _Section(BaseModel, extra="allow"):
    """Keys that this release does not know are kept."""


class Calibration(_Section):
    """Calibrated logits are `(logits + offsets) / temperature`."""

    temperature: float
    prior_strength: float
    offsets: list[float]
    lift: list[float] | None = None  # the part of the offsets that favours rare classes; format 1 did not keep it


class TrainingData(_Section):
    dataset: str
    label_rule: str | None = None
    crop: str | None = None
    crop_reason: str | None = None
    sources: list[str] = []  # each data set's content id
    train_images: int | None = None
    skipped_files: int | None = None


class Round(_Section):
    """One training from the initial weights. A run has several only if it reshuffles."""

    steps: int
    seconds_since_last_start: float
    history: list[dict[str, Any]]
    validation_accuracy: float | None = None
    validation_loss: float | None = None


class RunRecord(_Section):
    format: int
    recipe: dict[str, dict[str, Any]]
    data: TrainingData
    hardware: dict[str, Any]
    versions: dict[str, str]
    rounds: list[Round]
    kept_round: int
    calibration: Calibration | None = None
    validation: Scores | None = None
    test: Scores | None = None
    outside: dict[str, Scores] | None = None  # on data sets that it never saw, each with `shows`: who is in it

    @property
    def scores(self) -> dict[str, Scores]:
        """The splits that were scored, the test split last."""
        return {split: found for split, found in (("validation", self.validation), ("test", self.test)) if found}

    def save(self, file: Path) -> None:
        write_json(file, self.model_dump(exclude_unset=True))


def require_known_format(stated: object, origin: object) -> None:
    if type(stated) is not int or stated < 1:
        raise MimicError(f"{origin} has the format {stated!r}; a format is a whole number from 1 to {FORMAT}")
    if stated > FORMAT:
        raise MimicError(f"{origin} has format {stated}, and this release reads up to {FORMAT}; upgrade mimic-fer")


def load_record(file: Path) -> RunRecord:
    content = read_json(file)
    require_known_format(content.get("format") if isinstance(content, dict) else None, file)
    try:
        return RunRecord.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        raise MimicError(f"{file} is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from error


def read_record(folder: Path) -> RunRecord | None:
    """Return the record in a model's folder; None for a model that was trained elsewhere."""
    return load_record(folder / RECORD_FILE) if (folder / RECORD_FILE).is_file() else None


def lift_in_logits(folder: Path) -> list[float] | None:
    """Return what the rare-class lift adds to a saved model's logits. A model that learns from it leaves that out."""
    record = read_record(folder)
    if record is None or record.calibration is None or record.calibration.lift is None:
        return None
    return [lift / record.calibration.temperature for lift in record.calibration.lift]
