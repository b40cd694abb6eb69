"""From one or more prepared data sets to the splits of a run. Nothing that is held out may train."""

import logging
from collections.abc import Sequence

import numpy as np

from ..errors import MimicError
from .face_set import FaceSet
from .meaning import spelt_alike
from .preparation import merge
from .reading import Edition
from .splits import groups_of, with_fold, with_validation

# Their published splits share some images. Figures are comparable only on those splits, and say how many.
_OFFICIAL = ("fer2013", "ferplus", "rafdb", "affectnet7", "affectnet8")
_FEWEST_OFFICIAL = 10_000  # images; a smaller set has no more than their names or numbers
logger = logging.getLogger(__name__)


def arrange(parts: Sequence[FaceSet], size: int, fold: tuple[int, int] | None = None, edition: Edition = 2) -> FaceSet:
    """Join the data sets, then carve what splits they lack. `fold` is which one is tested, and of how many."""
    if edition == 1:
        return merge([with_validation(with_fold(part, *fold) if fold else part) for part in parts], size)
    faces = merge(parts, size).with_columns(
        subject=spelt_alike(np.concatenate([part.columns["subject"] for part in parts])),
        part=np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
    )
    official = [part.info["dataset"] in _OFFICIAL and len(part) >= _FEWEST_OFFICIAL for part in parts]
    faces = _without_leaks(faces, official)
    if fold:
        return with_validation(with_fold(faces, *fold))
    lacking = np.array([not len(part.split("validation")) for part in parts])[faces.columns["part"]]
    if not lacking.any():
        return faces
    groups, trains = groups_of(faces), faces.columns["split"] == "train"
    return with_validation(faces, among=trains & np.isin(groups, groups[lacking & trains]))


def _without_leaks(faces: FaceSet, official: list[bool]) -> FaceSet:
    """Leave out each training image that is a copy of a held-out one, or shows a held-out subject."""
    trains, subjects = faces.columns["split"] == "train", faces.columns["subject"]
    copies, shared = np.zeros((2, len(faces)), bool)
    for index, is_official in enumerate(official):
        own = faces.columns["part"] == index
        held_out = faces[~trains & ~(own & is_official)]
        copies |= own & trains & faces.among(held_out.marks())
        shared |= own & trains & (subjects != "") & np.isin(subjects, held_out.columns["subject"])
    leaks = copies | shared
    if not leaks.any():
        return faces
    advice = "; if the same people are meant to be on both sides, give --subject-column none" * bool(
        (shared & ~copies).any()
    )
    if leaks.sum() == trains.sum():
        raise MimicError(f"every training image is a copy of a held-out one, or shows a held-out subject{advice}")
    message = "left out of training: %d copies of held-out images, and %d more images of held-out subjects%s"
    logger.warning(message, copies.sum(), (shared & ~copies).sum(), advice)
    return faces[~leaks]
