"""The data of a run, as its recipe asks for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...data.arranging import arrange
from ...data.face_set import FaceSet
from ...data.layouts import with_names
from ...data.preparation import prepare
from ...data.reading import Reading
from ...errors import MimicError
from .recipe import Recipe


def load_data(
    recipe: Recipe, sources: Sequence[str], datasets: Sequence[str], size: int, reading: Reading | None = None
) -> FaceSet:
    labelled, options = recipe.objective.needs_labels, recipe.data
    crop = "none" if options.crop == "auto" and not labelled else options.crop
    reading = replace(reading or Reading(), edition=options.edition)
    parts = [
        prepare(source, dataset, size, crop, labelled=labelled, reading=reading)
        for source, dataset in with_names(sources, datasets)
    ]
    faces = arrange(parts, size, (options.fold, options.folds) if options.folds else None, options.edition)
    if not len(faces.split("train")):
        raise MimicError(f"{sources[0]} has no training split")
    if labelled and sum(count > 0 for count in faces.split("train").class_counts().values()) < 2:
        raise MimicError(f"{sources[0]} needs training images of at least two classes")
    return replace(faces, info=faces.info | {"sources": [part.content_id() for part in parts]})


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
