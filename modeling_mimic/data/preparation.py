"""From a path or Hub id to a `FaceSet`, through a cache that a changed source invalidates."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..files import staged
from ..labels import ordered
from .cache import locked_entry, remove_outdated
from .cropping import CropEdition, CropMode, Cropper
from .face_set import FaceSet
from .layouts import recognise
from .listing import Listing, Replayable, Sample, Source

CACHE_FORMAT = 1
logger = logging.getLogger(__name__)


def prepare(
    data: str | Path,
    dataset: str | None = None,
    size: int = 224,
    crop: CropMode = "auto",
    detector: str | None = None,
    labelled: bool = True,
    crop_edition: CropEdition = 2,
) -> FaceSet:
    """Decode a data set to at most `size` pixels a side. Its splits are as published; see `splits.py` for the rest."""
    source, strays = recognise(str(data), dataset, labelled)
    request = repr((os.path.realpath(data), dataset, labelled))
    detector = detector or os.environ.get("MIMIC_FER_DETECTOR")
    faces = prepare_source(source, size, crop, detector, request, crop_edition)
    skipped = [*faces.info["skipped"], *([name, "a stray system file"] for name in strays)]
    warn_of_skipped(skipped)
    if faces.info["crop"] != "none":
        logger.info("the images are whole photos, so their faces were cropped with %s", faces.info["crop"])
    return replace(faces, info=faces.info | {"skipped": skipped})


def warn_of_skipped(skipped: list[list[str]]) -> None:
    if skipped:
        examples = "; ".join(f"{name}: {reason}" for name, reason in skipped[:3])
        logger.warning("skipped %d files (%s); `mimic-fer data inspect` names them all", len(skipped), examples)


def prepare_source(
    source: Source,
    size: int,
    crop: CropMode = "none",
    detector: str | None = None,
    request: str = "",
    crop_edition: CropEdition = 2,
) -> FaceSet:
    """`request` names the source whatever it holds, so that the copy of its earlier content can be deleted."""
    slot = hashlib.sha256(repr((request or source.revision, crop, detector)).encode()).hexdigest()[:12]
    with locked_entry(slot, _fingerprint(source, crop_edition)) as home:
        folder = home / f"up-to-{size}"
        # Images stored at their own size serve every model that is at least as large.
        for other in sorted(home.glob("up-to-*")):
            faces = FaceSet.open(other)
            if other == folder or faces.pixels.side < min(size + 1, int(other.name.removeprefix("up-to-"))):
                return faces
        from .decoding import write_faces

        remove_outdated(home)
        listing = source.read()
        info = {"dataset": source.dataset, "fingerprint": home.name}
        with staged(folder) as draft:
            write_faces(listing, size, Cropper.choose(listing, crop, detector, crop_edition), info, draft)
    return FaceSet.open(folder)


def merge(parts: Sequence[FaceSet], size: int) -> FaceSet:
    """Join data sets, matching their classes by name."""
    if len(parts) == 1:
        return parts[0]
    classes = ordered(name for part in parts for name in part.classes)

    def samples() -> Iterator[Sample]:
        for part in parts:
            for batch in part.in_order_of(classes).batches(256):
                columns = (batch.columns[key] for key in ("name", "split", "label", "votes"))
                for image, name, split, label, votes in zip(batch.images(), *columns, strict=True):
                    yield Sample(name, image, str(split), classes[label] if label >= 0 else None, votes)

    rule = "; ".join(dict.fromkeys(part.info["label_rule"] for part in parts))
    revision = hashlib.sha256()
    for part in parts:
        revision.update(part.info["fingerprint"].encode() + part.columns["split"].tobytes())
    name = "+".join(part.info["dataset"] for part in parts)
    listing = Listing(classes, Replayable(samples), rule)
    return prepare_source(Source(name, lambda: listing, revision=revision.hexdigest()), size)


def _fingerprint(source: Source, crop_edition: CropEdition) -> str:
    digest = hashlib.sha256(repr((CACHE_FORMAT, crop_edition, source.dataset, source.revision)).encode())
    for file in source.files:
        try:
            status = os.stat(file)
            digest.update(repr((file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
        except OSError:
            digest.update(repr((file, "missing")).encode())
    return digest.hexdigest()[:16]
