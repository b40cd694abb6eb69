"""An endless stream of unlabelled images, for data sets too large to decode ahead."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np

from ..errors import MimicError
from ..images import decode, resize
from .decoding import MAX_FAILED_SHARE
from .layouts.columnar import image_source, load_from_hub, undecoded
from .reading import Reading

_SHUFFLE_BUFFER = 1000
logger = logging.getLogger(__name__)


@dataclass
class ImageStream:
    table: Any  # a `datasets.IterableDataset`
    size: int

    @classmethod
    def open(cls, data: str, size: int) -> Self:
        """Stream the training split of a Hub data set, or of a local folder that `datasets` can read."""
        return cls(load_from_hub(data, split="train", streaming=True), size)

    def images(self, seed: int = 0, rank: int = 0, ranks: int = 1) -> Iterator[np.ndarray]:
        """Yield this rank's centre squares [size, size, 3], reshuffled on each pass."""
        from datasets.distributed import split_dataset_by_node

        table, column = undecoded(self.table if self.table.features else self.table._resolve_features(), Reading())
        table = split_dataset_by_node(table.shuffle(seed, buffer_size=_SHUFFLE_BUFFER), rank, ranks)
        seen = failed = 0
        for epoch in count():
            table.set_epoch(epoch)
            for row in table:
                seen += 1
                try:
                    image = decode(image_source(row[column]))
                except MimicError as error:
                    failed += 1
                    if failed > 10 + MAX_FAILED_SHARE * seen:
                        raise MimicError(
                            f"{failed} of the stream's first {seen} images cannot be used: {error}"
                        ) from error
                    logger.warning("skipped image %d of the stream: %s", seen, error)
                    continue
                side = min(image.shape[:2])
                top, left = ((extent - side) // 2 for extent in image.shape[:2])
                yield resize(image[top : top + side, left : left + side], self.size, self.size)
            if not seen:  # more workers than shards
                return
