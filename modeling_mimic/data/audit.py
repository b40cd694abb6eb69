"""What is wrong with a data set: blank images, copies within and across splits, and conflicting labels."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from .face_set import FaceSet
from .reading import SPLITS

NEAR_COPY = 0.97  # correlation of 16x16 thumbnails
_THUMBNAIL = 16
_HASHES, _BITS, _NEIGHBOURS = 24, 20, 4
_EXAMPLES = 20


def audit(faces: FaceSet) -> dict[str, Any]:
    """`copies_of_train` counts a split's images that are identical to a training image."""
    thumbnails, blank = _thumbnails(faces)
    first, second = _near_pairs(thumbnails, faces.digests, blank)
    split_of, names, subjects = (faces.columns[key] for key in ("split", "name", "subject"))
    in_train = split_of == "train"
    copies_of_train = np.isin(faces.digests, faces.digests[in_train]) & ~in_train
    near_train = _has_partner(faces.digests, first, second, in_train)
    splits = {}
    for split in SPLITS:
        if (inside := split_of == split).any():
            splits[split] = {
                "images": int(inside.sum()),
                "labelled": int((faces.labels[inside] >= 0).sum()),
                "subjects": len(set(subjects[inside]) - {""}),
                "classes": faces[inside].class_counts(),
                "blank": int(blank[inside].sum()),
                "copies_within": int(inside.sum()) - len(np.unique(faces.digests[inside])),
                "near_copies_within": int((inside & _has_partner(faces.digests, first, second, inside)).sum()),
            }
            if split != "train":
                splits[split] |= {
                    "subjects_in_train": len(set(subjects[inside]) & set(subjects[in_train]) - {""}),
                    "copies_of_train": int(copies_of_train[inside].sum()),
                    "labelled_copies_of_train": int((copies_of_train & inside & (faces.labels >= 0)).sum()),
                    "near_copies_of_train": int((near_train & ~copies_of_train)[inside].sum()),
                }
    shared = {
        f"{one} and {other}": len(np.intersect1d(faces.split(one).digests, faces.split(other).digests))
        for one, other in combinations(splits, 2)
    }
    conflicts = list(_conflicts(faces.labelled()))
    return {key: faces.info[key] for key in ("dataset", "label_rule", "crop", "crop_reason", "understood")} | {
        "splits": splits,
        "distinct_images_shared": shared,
        "conflicting_groups": len(conflicts),
        "skipped": [{"name": name, "reason": reason} for name, reason in faces.info["skipped"]],
        "examples": {
            "blank": names[blank][:_EXAMPLES].tolist(),
            "copies_of_train": names[copies_of_train][:_EXAMPLES].tolist(),
            "near_copies": [[names[a], names[b]] for a, b in zip(first[:_EXAMPLES], second, strict=False)],
            "conflicts": conflicts[:_EXAMPLES],
        },
    }


def _has_partner(digests: np.ndarray, first: np.ndarray, second: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Mark the images that have a near copy among the chosen ones."""
    return np.isin(digests, digests[first[np.isin(digests[second], digests[among])]])


def _thumbnails(faces: FaceSet) -> tuple[np.ndarray, np.ndarray]:
    """Return centred unit vectors, whose dot product is a correlation, and which images are one flat shade."""
    side = faces.pixels.side
    cells = np.arange(side) * _THUMBNAIL // side == np.arange(_THUMBNAIL)[:, None]
    average = (cells / np.maximum(cells.sum(axis=1, keepdims=True), 1)).astype(np.float32)
    vectors, blank = [], []
    for batch in faces.batches(256):
        green = batch.images()[..., faces.pixels.channels // 2]
        small = (average @ green.astype(np.float32) @ average.T).reshape(len(batch), -1)
        small -= small.mean(axis=1, keepdims=True)
        vectors.append(small / np.maximum(np.linalg.norm(small, axis=1, keepdims=True), 1e-3))
        blank.append(np.ptp(green, axis=(1, 2)) <= 2)
    return np.concatenate(vectors), np.concatenate(blank)


def _near_pairs(thumbnails: np.ndarray, digests: np.ndarray, blank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find near copies, both ways round, in n log n time: compare neighbours in the order of random-plane hashes."""
    rows = np.unique(digests, return_index=True)[1]
    rows = rows[~blank[rows]]
    vectors, random = thumbnails[rows], np.random.default_rng(0)
    average_face = thumbnails.mean(axis=0)
    found = [np.zeros((0, 2), int)]
    for _ in range(_HASHES):
        planes = random.standard_normal((vectors.shape[1], _BITS), np.float32)
        order = np.argsort((vectors @ planes > average_face @ planes) @ 2 ** np.arange(_BITS), kind="stable")
        ordered = vectors[order]
        for gap in range(1, _NEIGHBOURS + 1):
            alike = np.flatnonzero(np.einsum("ij,ij->i", ordered[gap:], ordered[:-gap]) >= NEAR_COPY)
            found.append(rows[np.stack([order[alike], order[alike + gap]], axis=1)])
    pairs = np.concatenate(found)
    first, second = np.unique(np.concatenate([pairs, pairs[:, ::-1]]), axis=0).T
    return first, second


def _conflicts(faces: FaceSet) -> Iterator[dict[str, str]]:
    """Yield each group of identical images whose labels differ."""
    order = np.argsort(faces.digests, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(faces.digests[order])) + 1):
        if len(group) > 1 and len(set(faces.labels[group])) > 1:
            yield {faces.columns["name"][row]: faces.classes[faces.labels[row]] for row in group}
