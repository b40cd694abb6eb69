"""The real FER2013 and FER+, against counts from Microsoft's own code and the official files."""

import json

import numpy as np
import pytest

from modeling_mimic.data.audit import audit

pytestmark = pytest.mark.slow

FERPLUS = {
    "train": [8740, 7287, 3149, 3014, 2100, 119, 532, 119],
    "validation": [1182, 865, 415, 351, 287, 24, 62, 13],
    "test": [1090, 893, 396, 384, 273, 18, 83, 16],
}
# Three names occur twice in the training rows (neutral, sadness, anger), and a folder holds each once.
FERPLUS_FOLDERS = FERPLUS | {"train": [8739, 7287, 3149, 3013, 2099, 119, 532, 119]}
FER2013 = {
    "train": [4965, 7215, 3171, 4830, 3995, 436, 4097],
    "validation": [607, 895, 415, 653, 467, 56, 496],
    "test": [626, 879, 416, 594, 491, 55, 528],
}


@pytest.mark.parametrize(
    ("layout", "dataset", "counts"),
    [
        ("csv", "ferplus", FERPLUS),
        ("icml", "fer2013", FER2013),
        ("folders", "fer2013", FER2013),
        ("ferplus", "ferplus", FERPLUS_FOLDERS),
    ],
)
def test_each_layout_gives_the_official_counts_and_copies(cli, real_layout, layout, dataset, counts):
    findings = json.loads(cli("data", "inspect", real_layout(layout), "--json")[1])
    assert findings["dataset"] == dataset
    assert {name: list(split["classes"].values()) for name, split in findings["splits"].items()} == counts
    key, copies = ("labelled_copies_of_train", [251, 259]) if layout == "ferplus" else ("copies_of_train", [280, 288])
    assert [findings["splits"][split][key] for split in ("validation", "test")] == copies
    if layout == "icml":
        assert (
            findings["conflicting_groups"] == 57 and sum(split["blank"] for split in findings["splits"].values()) == 12
        )


def test_votes_become_soft_labels(ferplus):
    np.testing.assert_allclose(ferplus.votes[0], [0.4, 0, 0, 0.1, 0.3, 0.2, 0, 0])
    assert ferplus.labels[0] == -1


def test_near_copies_agree_with_comparing_every_pair(ferplus):
    faces = ferplus[:9000]
    faces = faces[np.unique(faces.digests, return_index=True)[1]]
    small = faces.images().reshape(-1, 16, 3, 16, 3).mean(axis=(2, 4)).reshape(len(faces), -1).astype(np.float32)
    small -= small.mean(axis=1, keepdims=True)
    small /= np.linalg.norm(small, axis=1, keepdims=True) + 1e-6
    expected = ((small @ small.T >= 0.97).sum(axis=1) > 1).sum()
    assert 0.9 * expected <= audit(faces)["splits"]["train"]["near_copies_within"] <= expected
