"""A `datasets` builder for each data set. They give the faces, labels and splits that `mimic-fer train` uses."""

import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import datasets
from PIL import Image

from ..text import encodable, printable
from .arranging import arrange
from .cropping import CropMode
from .preparation import prepare
from .reading import SPLITS, Reading

logger = logging.getLogger(__name__)


class Faces(datasets.GeneratorBasedBuilder):
    """Any layout that the path reveals. `label` is -1 where the votes give no majority."""

    DATASET: ClassVar[str | None] = None

    def __init__(
        self, path: str | Path, size: int = 224, crop: CropMode = "auto", dataset: str | None = None, **reading: Any
    ) -> None:
        self.faces = arrange([prepare(path, dataset or self.DATASET, size, crop, reading=Reading(**reading))], size)
        # Beside the decoded images, so that the copy goes when they do.
        super().__init__(cache_dir=str(self.faces.pixels.path.parent / "datasets"), hash=self.faces.content_id())

    def _info(self) -> datasets.DatasetInfo:
        features = {
            "image": datasets.Image(),
            "label": datasets.ClassLabel(names=self.faces.classes),
            "votes": datasets.List(datasets.Value("float32"), length=len(self.faces.classes)),
            "name": datasets.Value("string"),
            "subject": datasets.Value("string"),
        }
        description = f"{self.faces.info['dataset']}; labels: {self.faces.info['label_rule']}"
        return datasets.DatasetInfo(description=description, features=datasets.Features(features))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"split": split}) for split in SPLITS if len(self.faces.split(split))]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for batch in self.faces.split(split).batches(256):
            for index, image in enumerate(batch.images()):
                png = io.BytesIO()
                Image.fromarray(image[..., 0] if image.shape[2] == 1 else image).save(png, "PNG", compress_level=1)
                row = {key: batch.columns[key][index] for key in ("label", "votes", "name", "subject")}
                if (name := encodable(row["name"])) != row["name"]:
                    logger.warning("the file name %s is not UTF-8, and is stored as spelt here", printable(name))
                row["name"] = name
                yield int(batch.columns["row"][index]), row | {"image": {"bytes": png.getvalue(), "path": None}}


class FER2013(Faces):
    DATASET = "fer2013"


class FERPlus(Faces):
    DATASET = "ferplus"


class RafDB(Faces):
    DATASET = "rafdb"


class AffectNet7(Faces):
    DATASET = "affectnet7"


class AffectNet8(Faces):
    DATASET = "affectnet8"


class CKPlus(Faces):
    DATASET = "ckplus"


def load_faces(
    path: str | Path, dataset: str | None = None, size: int = 224, crop: CropMode = "auto", **reading: Any
) -> datasets.DatasetDict:
    """Return a data set's splits, with images of at most `size` pixels a side.

    `reading` takes the options that settle an unclear layout, such as `subject_column="who"`.
    """
    builder = next((builder for builder in Faces.__subclasses__() if dataset == builder.DATASET), Faces)(
        path, size, crop, dataset, **reading
    )
    builder.download_and_prepare()
    return builder.as_dataset()
