"""Fitting what a user's script passes to the trainer to the model's classes."""

from typing import Any

import numpy as np

from ...data.face_set import FaceSet
from ...data.layouts.columnar import from_dataset
from ...data.preparation import prepare_source, warn_of_skipped
from ...data.streaming import ImageStream
from ...errors import MimicError
from ...models.transplanting import classes_of, label_entries


def as_faces(data: Any, model: Any, size: int, labelled: bool) -> Any:
    """Decode a `datasets.Dataset` once and put its labels in the model's order."""
    if data is None or isinstance(data, ImageStream):
        return data
    classes = classes_of(model)
    if not isinstance(data, FaceSet):
        import datasets

        if isinstance(data, datasets.IterableDataset) and not labelled:
            return ImageStream(data, size)
        if not isinstance(data, datasets.Dataset):
            raise MimicError(f"expected a datasets.Dataset with images and labels, not {type(data).__name__}")
        data = prepare_source(from_dataset(data, classes if labelled else None), size)
        warn_of_skipped(data.info["skipped"])
    if not labelled:
        return data
    if classes == [f"LABEL_{index}" for index in range(len(data.classes))] and set(classes) != set(data.classes):
        classes = data.classes
        model.config.update(label_entries(classes))
    ordered = data.in_order_of(classes)
    if (lost := np.flatnonzero((ordered.labels < 0) & (data.labels >= 0))).size:
        name = data.classes[data.labels[lost[0]]]
        raise MimicError(f"the data has the class {name!r}, but the model's classes are {', '.join(classes)}")
    return ordered
