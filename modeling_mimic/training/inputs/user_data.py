"""Fitting what a user's script passes to the trainer to the model: the data's classes, and the preprocessing."""

from pathlib import Path
from typing import Any

import numpy as np

from ...artifacts.folder import locate
from ...artifacts.preprocessing import PROCESSOR_FILE, Preprocessing
from ...data.face_set import FaceSet
from ...data.layouts.columnar import from_dataset
from ...data.preparation import prepare_source, warn_of_skipped
from ...data.streaming import ImageStream
from ...errors import MimicError
from ...files import read_json
from ...models.grey_model import GreyClassifier
from ..objectives import classes_of


def preprocessing_for(model: Any, processor: Any = None) -> Preprocessing:
    """Take the given processor, else the one that came with the model's weights, else the model's size alone."""
    if isinstance(processor, Preprocessing):
        return processor
    if processor is not None:
        return Preprocessing.from_dict(processor.to_dict())
    size = getattr(model.config, "image_size", None)
    if isinstance(model, GreyClassifier):
        return Preprocessing(model.config.image_size, (0, 0, 0), (1, 1, 1))
    if model.name_or_path and (inherited := inherited_preprocessing(locate(model.name_or_path), size)):
        return inherited
    if size is None:
        raise MimicError(f"{type(model).__name__} has no input size of its own; pass `processing_class`")
    return Preprocessing(size)


def inherited_preprocessing(folder: Path, size: int | None) -> Preprocessing | None:
    """Keep the mean and deviation that a checkpoint was trained with, at our size."""
    if (folder / PROCESSOR_FILE).is_file():
        stated = read_json(folder / PROCESSOR_FILE)
        return Preprocessing.from_dict(
            stated | ({"size": size, "do_center_crop": False, "crop_pct": None} if size else {})
        )
    timm = read_json(folder / "config.json").get("pretrained_cfg")
    return Preprocessing(size, tuple(timm["mean"]), tuple(timm["std"])) if timm and size else None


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
        model.config.id2label = dict(enumerate(classes))
        model.config.label2id = {name: index for index, name in enumerate(classes)}
    ordered = data.in_order_of(classes)
    if (lost := np.flatnonzero((ordered.labels < 0) & (data.labels >= 0))).size:
        name = data.classes[data.labels[lost[0]]]
        raise MimicError(f"the data has the class {name!r}, but the model's classes are {', '.join(classes)}")
    return ordered
