"""Validation splits and folds. Identical images, and images of one subject, stay on one side."""

import numpy as np

from ..errors import MimicError
from .face_set import FaceSet

VALIDATION_PARTS = 10  # one of them validates


def groups_of(faces: FaceSet) -> np.ndarray:
    """Number the sets of images that are linked by being identical or by showing one subject."""
    _, groups = np.unique(faces.digests, return_inverse=True)
    subjects, origins = faces.columns["subject"], faces.columns["origin"]
    if len(np.unique(origins)) < len(np.unique(groups)):  # one file gave several: it was cut twice, or has two boxes
        groups = _linked(groups, origins, np.ones(len(faces), bool))
    return _linked(groups, subjects, subjects != "") if (subjects != "").any() else groups


def _linked(groups: np.ndarray, keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Join the groups that share a key."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    numbers, count = np.unique(keys, return_inverse=True)[1], len(groups)
    links = coo_array((np.ones(known.sum()), (groups[known], count + numbers[known])), shape=(2 * count, 2 * count))
    return np.unique(connected_components(links, directed=False)[1][groups], return_inverse=True)[1]


def assign_parts(faces: FaceSet, parts: int, seed: int) -> np.ndarray:
    """Give each image one of `parts` numbers, with each class spread as evenly as whole groups allow."""
    groups = groups_of(faces)
    counts = np.zeros((groups.max() + 1, len(faces.classes) + 1), np.float32)
    np.add.at(counts, (groups, faces.labels), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    order = np.random.default_rng(seed).permutation(len(counts))
    filled = np.zeros((parts, counts.shape[1]))
    part_of_group = np.zeros(len(counts), int)
    for group in order[np.argsort(-counts.sum(axis=1)[order], kind="stable")]:
        # The emptiest part for this group's classes; among equals, the emptiest of all.
        part_of_group[group] = part = np.argmin(filled @ (shares[group] + 1e-6 * shares[group].sum()))
        filled[part] += shares[group]
    return part_of_group[groups]


def with_validation(faces: FaceSet, seed: int = 0, reshuffle: bool = False, among: np.ndarray | None = None) -> FaceSet:
    """Carve a validation split from training if there is none, or a new one from both if `reshuffle` is set.

    `among` marks the rows to look at, where other rows have a validation split of their own.
    """
    splits = faces.columns["split"].astype("U10")
    pool = np.flatnonzero((splits != "test") & (True if among is None else among))
    if not len(pool) or ((splits[pool] == "validation").any() and not reshuffle):
        return faces
    held_out = assign_parts(faces[pool], VALIDATION_PARTS, seed) == 0
    # A class with a single image or subject needs it for training.
    labels = faces.labels[pool]
    groups = groups_of(faces[pool])
    held_out &= ~np.isin(groups, groups[~np.isin(labels, labels[~held_out])])
    splits[pool] = np.where(held_out, "validation", "train")
    return faces.with_columns(split=splits)


def with_fold(faces: FaceSet, fold: int, folds: int) -> FaceSet:
    """Make one of `folds` parts the test split. A published test split is left out, so it never trains."""
    faces = faces[faces.columns["split"] != "test"]
    if not len(faces) or groups_of(faces).max() + 1 < folds:
        raise MimicError(f"the data has too few subjects or distinct images for {folds} folds")
    return faces.with_columns(split=np.where(assign_parts(faces, folds, seed=0) == fold, "test", "train"))
