"""The data of a run, as its recipe asks for it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from ...data.face_set import FaceSet
from ...data.preparation import merge, prepare
from ...data.splits import with_fold, with_validation
from ...errors import MimicError
from .recipe import Recipe


def load_data(recipe: Recipe, sources: Sequence[str], datasets: Sequence[str], size: int) -> FaceSet:
    if len(datasets) not in (0, len(sources)):
        raise MimicError("give --dataset once for each --data, or not at all")
    labelled = recipe.objective.needs_labels
    parts, contents = [], []
    crop = "none" if recipe.data.crop == "auto" and not labelled else recipe.data.crop
    for source, dataset in zip_longest(sources, datasets):
        faces = prepare(source, dataset, size, crop, labelled=labelled, crop_edition=recipe.data.crop_edition)
        contents.append(faces.content_id())
        if recipe.data.folds:
            faces = with_fold(faces, recipe.data.fold, recipe.data.folds)
        parts.append(with_validation(faces))
    faces = merge(parts, size)
    if not len(faces.split("train")):
        raise MimicError(f"{sources[0]} has no training split")
    if labelled and sum(count > 0 for count in faces.split("train").class_counts().values()) < 2:
        raise MimicError(f"{sources[0]} needs training images of at least two classes")
    return replace(faces, info=faces.info | {"sources": contents})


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
