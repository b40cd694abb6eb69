"""The data of a run, as its recipe asks for it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...data.arranging import arrange
from ...data.face_set import FaceSet
from ...data.layouts import with_names
from ...data.layouts.ferplus import first_labels
from ...data.preparation import prepare
from ...data.reading import Reading
from ...errors import MimicError
from .recipe import Recipe

logger = logging.getLogger(__name__)


def load_data(
    recipe: Recipe, sources: Sequence[str], datasets: Sequence[str], size: int, reading: Reading | None = None
) -> FaceSet:
    labelled, options = recipe.objective.needs_labels, recipe.data
    crop = "none" if options.crop == "auto" and not labelled else options.crop
    reading = replace(reading or Reading(), edition=options.edition)
    parts = []
    for source, dataset in with_names(sources, datasets):
        part = prepare(source, dataset, size, crop, labelled=labelled, reading=reading)
        blends = options.fer2013_share and part.info["dataset"] == "ferplus"
        parts.append(_with_fer2013_labels(part, Path(source), options.fer2013_share) if blends else part)
    faces = arrange(parts, size, (options.fold, options.folds) if options.folds else None, options.edition)
    if not len(faces.split("train")):
        raise MimicError(f"{sources[0]} has no training split")
    if labelled and sum(count > 0 for count in faces.split("train").class_counts().values()) < 2:
        raise MimicError(f"{sources[0]} needs training images of at least two classes")
    return replace(faces, info=faces.info | {"sources": [part.content_id() for part in parts]})


def _with_fer2013_labels(faces: FaceSet, source: Path, share: float) -> FaceSet:
    """FER2013's label is what a picture was searched for. It knows of mild expressions that voters call neutral."""
    if not (named := first_labels(source)):
        logger.warning("%s lacks FER2013's own labels, so data.fer2013_share has no effect", source)
        return faces
    first = np.array([named[name] for name in faces.columns["name"]])[:, None] == np.array(faces.classes)
    trains = (faces.columns["split"] == "train") & faces.votes.any(axis=1)
    votes = np.where(trains[:, None], (1 - share) * faces.votes + share * first, faces.votes).astype(np.float32)
    # Joined data sets are cached under their parts' fingerprints.
    return replace(
        faces.with_columns(votes=votes), info=faces.info | {"fingerprint": f"{faces.info['fingerprint']}-{share}"}
    )


def training_faces(recipe: Recipe, faces: FaceSet) -> FaceSet:
    """Return the training split with the label distributions to train on."""
    train, options = faces.split("train"), recipe.data
    if recipe.objective.needs_labels and options.labels == "majority":
        train = train.labelled()
        train = train.with_columns(votes=np.eye(len(train.classes), dtype=np.float32)[train.labels])
    elif recipe.objective.needs_labels:
        train = train.trainable()
    return _at_most(train, options.max_train_images)


def held_out(recipe: Recipe, faces: FaceSet, split: str) -> FaceSet:
    part = faces.split(split)
    return _at_most(part.labelled() if recipe.objective.needs_labels else part, recipe.data.max_eval_images)


def _at_most(faces: FaceSet, count: int | None) -> FaceSet:
    return faces[np.sort(np.random.default_rng(0).permutation(len(faces))[:count])]
