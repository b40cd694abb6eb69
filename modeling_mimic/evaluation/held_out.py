"""Which of a data set's images to score, and which of them the model trained on."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..artifacts.membership import Membership, read_membership
from ..artifacts.record import RunRecord, read_record
from ..data.arranging import arrange
from ..data.cropping import CropMode
from ..data.face_set import FaceSet
from ..data.layouts import recognise
from ..data.preparation import announce, prepare
from ..data.reading import SPLITS, Reading
from ..data.splits import with_validation
from ..errors import MimicError


@dataclass
class HeldOut:
    split: str
    faces: FaceSet
    seen: np.ndarray  # the marks of the model's training images, and of the data's own
    training_known: bool


@dataclass
class Provenance:
    """What a model's folder tells of its run."""

    record: RunRecord | None
    membership: Membership

    @classmethod
    def of(cls, folder: Path) -> "Provenance":
        return cls(read_record(folder), read_membership(folder))

    @property
    def _options(self) -> dict[str, Any]:
        return self.record.recipe["data"] if self.record else {}

    def prepare(self, data: str | Path, dataset: str | None, size: int, crop: CropMode, reading: Reading) -> FaceSet:
        """The run's own data is read and cropped as the run did it, since its splits are known by its pixels."""
        as_it_ran = self._options.get("crop", crop) if crop == "auto" else crop, self._options.get("edition", 1)
        if self.record and as_it_ran != (crop, reading.edition):
            earlier = replace(reading, edition=as_it_ran[1])
            with suppress(MimicError):
                if recognise(str(data), dataset, earlier)[0].dataset in self.record.data.dataset.split("+"):
                    faces = prepare(data, dataset, size, as_it_ran[0], reading=earlier, quiet=True)
                    if self._trained_on(faces):
                        announce(faces)
                        return faces
        return prepare(data, dataset, size, crop, reading=reading)

    def _trained_on(self, faces: FaceSet) -> bool:
        """Tell whether this is the run's own data, whole or with images added or taken away."""
        if self._is_source(faces):
            return True
        if not self.membership:
            return False
        trained, validation = faces.among(self.membership["train"]), self.membership.get("validation")
        if validation is None:
            return bool(2 * trained.sum() > len(faces))
        # A folder of the run's training or test images alone is another data set, and is scored whole.
        mostly_trained = 2 * trained.sum() > len(faces) and (faces.among(validation) & ~trained).any()
        return bool(
            mostly_trained or (trained.any() and 2 * np.isin(validation, faces.marks()).sum() > len(validation))
        )

    def _is_source(self, faces: FaceSet) -> bool:
        return self.record is not None and faces.content_id() in self.record.data.sources

    def choose(self, faces: FaceSet, split: str | None) -> HeldOut:
        """By default: the test split, else validation, else everything."""
        membership = self.membership if "validation" in self.membership else self._worked_out(faces) or self.membership
        own = bool(membership) and self._trained_on(faces)
        rows = {name: faces.columns["split"] == name for name in SPLITS}
        if own:
            rows = self._as_the_run_had_them(faces, rows, membership)
        split = split or next((name for name in ("test", "validation") if rows[name].any()), "all")
        if split == "validation" and not own and not rows[split].any():
            carved = with_validation(faces).columns["split"]
            rows = {name: carved == name for name in SPLITS}
        if split != "all" and not rows[split].any():
            present = [name for name in SPLITS if rows[name].any()]
            raise MimicError(f"the data has no {split} split; choose {', '.join(present)} or all")
        seen = membership.get("train", faces.digests[:0])
        if split in ("validation", "test") and not own:
            seen = np.union1d(seen, faces[rows["train"]].marks())
        return HeldOut(split, faces if split == "all" else faces[rows[split]], seen, bool(membership))

    def _as_the_run_had_them(
        self, faces: FaceSet, rows: dict[str, np.ndarray], membership: Membership
    ) -> dict[str, np.ndarray]:
        """Return the data's own splits, but the run's where it carved them."""
        folded, carvable = bool(self._options.get("folds")), ~rows["test"]
        rows = dict(rows)
        if "validation" not in membership:  # format 1 kept its training images alone
            untrained = carvable & ~faces.among(membership["train"])
            return rows if rows["validation"].any() else rows | {"validation": untrained}
        if folded:
            rows["test"] = carvable & faces.among(membership["test"])
        if folded or self._options.get("reshuffles", 1) > 1 or not rows["validation"].any():
            rows["validation"] = carvable & faces.among(membership["validation"])
        return rows | {"train": carvable & ~rows["test"] & ~rows["validation"]}

    def _worked_out(self, faces: FaceSet) -> Membership:
        """Split the run's unchanged data again, for a folder that does not say how it was split."""
        options, edition = self._options, self._options.get("edition", 1)
        if self.record is None or not self._is_source(faces) or (edition > 1 and len(self.record.data.sources) > 1):
            return {}
        fold = (options["fold"], options["folds"]) if options.get("folds") else None
        faces = arrange([faces], faces.pixels.side, fold, edition)
        if options["reshuffles"] > 1:
            faces = with_validation(faces, self.record.kept_round, reshuffle=True)
        splits = {split: faces.split(split).marks() for split in SPLITS}
        return splits | {"train": np.union1d(splits["train"], self.membership.get("train", splits["train"]))}
