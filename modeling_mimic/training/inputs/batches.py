"""Training batches: which images make each one, and getting them to the device."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, IterableDataset

from ...data.face_set import FaceSet
from ...data.streaming import ImageStream

_DEVICE_SHARE = 0.25  # of a GPU's memory that the images may take


@dataclass
class EpochSampler:
    """One rank's batches. An epoch's order depends on the seed and the epoch alone, so a resumed run repeats it.

    The last batch is filled from the start of the order: every step has one shape, and no image is left out.
    """

    labels: np.ndarray
    batch_size: int
    class_balance: float  # 0 keeps the data's frequencies; 1 draws every class equally often
    seed: int
    rank: int
    ranks: int
    current_epoch: Callable[[int], int]  # from the batches in an epoch

    def __len__(self) -> int:
        return math.ceil(len(self.labels) / (self.batch_size * self.ranks))

    def __iter__(self) -> Iterator[np.ndarray]:
        random = np.random.default_rng([self.seed, self.current_epoch(len(self))])
        shape = (len(self), self.ranks, self.batch_size)
        if self.class_balance:
            weights = np.bincount(self.labels)[self.labels] ** -float(self.class_balance)
            order = random.choice(len(self.labels), shape, p=weights / weights.sum())
        else:
            order = np.resize(random.permutation(len(self.labels)), shape)
        yield from order[:, self.rank]


class FaceBatches(Dataset[Any]):
    """Gathers whole batches: on the GPU when the images fit there, else from the memory-mapped file."""

    def __init__(self, faces: FaceSet, device: torch.device) -> None:
        self.faces, self.device = faces, device
        self.targets = torch.from_numpy(faces.votes).to(device)
        self.resident: Tensor | None = None
        shape = (len(faces), faces.pixels.side, faces.pixels.side, faces.pixels.channels)
        if device.type == "cuda" and math.prod(shape) < _DEVICE_SHARE * torch.cuda.mem_get_info(device)[0]:
            self.resident = torch.empty(shape, dtype=torch.uint8, device=device)
            for slot, part in zip(self.resident.split(1024), faces.batches(1024), strict=True):
                slot.copy_(torch.from_numpy(part.images()))

    def __len__(self) -> int:
        return len(self.faces)

    def __getitems__(self, indices: np.ndarray) -> dict[str, Tensor]:
        chosen = self._send(indices)
        if self.resident is not None:
            images = self.resident[chosen]
        else:
            images = self._send(self.faces.pixels.take(self.faces.columns["row"][indices]))
        return {"images": images, "targets": self.targets[chosen]}

    def _send(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        return (tensor.pin_memory() if self.device.type == "cuda" else tensor).to(self.device, non_blocking=True)


class StreamedImages(IterableDataset[Any]):
    def __init__(self, stream: ImageStream, seed: int, rank: int, ranks: int) -> None:
        self.stream, self.position = stream, (seed, rank, ranks)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        for image in self.stream.images(*self.position):
            yield {"images": torch.tensor(image), "targets": torch.zeros(0)}


def batch_size_for(faces: FaceSet | ImageStream | None, args: Any) -> int:
    """A batch is no larger than a rank's share of the data, but has two images, as batch norm needs."""
    asked = args.per_device_train_batch_size
    return min(asked, max(math.ceil(len(faces) / args.world_size), 2)) if isinstance(faces, FaceSet) else asked


def training_loader(
    faces: FaceSet | ImageStream, args: Any, size: int, class_balance: float, step: Callable[[], int]
) -> DataLoader[Any]:
    seed = args.seed if args.data_seed is None else args.data_seed
    # A loader without its own generator draws from the global one, which would make a resumed run differ.
    generator = torch.Generator().manual_seed(seed)
    if isinstance(faces, ImageStream):
        stream = StreamedImages(faces, seed, args.process_index, args.world_size)
        pinned = args.device.type == "cuda"
        return DataLoader(stream, size, num_workers=args.dataloader_num_workers, pin_memory=pinned, generator=generator)

    def current_epoch(batches: int) -> int:
        return step() // math.ceil(batches / args.gradient_accumulation_steps)

    labels = faces.votes.argmax(axis=1) if faces.classes else np.zeros(len(faces), int)
    sampler: Any = EpochSampler(labels, size, class_balance, seed, args.process_index, args.world_size, current_epoch)
    return DataLoader(FaceBatches(faces, args.device), batch_sampler=sampler, collate_fn=dict, generator=generator)
