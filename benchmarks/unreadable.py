"""Which faces get a label: in crowds, on people seen from behind, and in photos that lie on their side."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from modeling_mimic import Analyzer
from modeling_mimic.faces.geometry import intersection_over_union
from modeling_mimic.images import decode

from .outside import label_of, largest_face
from .outside_sets import half, wider
from .records import record

_LARGE = 40  # pixels, on both sides
_MATCH = 0.5  # intersection over union
_TURNED_PHOTOS = 150  # of each set


def crowds(analyzer: Analyzer, root: Path) -> dict[str, float]:
    count: Counter[str] = Counter()
    for file, truths in wider(root):
        faces = analyzer(file)
        matches = np.array([[intersection_over_union(f.box, t.box) >= _MATCH for f in faces] for t in truths], bool)
        matches = matches.reshape(len(truths), len(faces))
        labelled = np.array([face.label is not None for face in faces], bool)
        count.update(photos=1, labels=int(labelled.sum()), stray=int((labelled & ~matches.any(axis=0)).sum()))
        for truth, row in zip(truths, matches, strict=True):
            if truth.valid and min(truth.box[2:]) >= _LARGE:
                count.update(large=1, found=int(row.any()))
                count.update(plain=int(truth.plain and row.any()), read=int(truth.plain and labelled[row].any()))
    return {
        "photos": count["photos"],
        "found": count["found"] / count["large"],
        "plain_faces_labelled": count["read"] / count["plain"],
        "labels_on_no_face": count["stray"] / count["labels"],
    }


def turned(analyzer: Analyzer, root: Path) -> dict[str, float]:
    outcomes = []
    for name in ("taiwanese", "muxspace"):
        portraits = half(root, name, "reporting")
        for index in np.linspace(0, len(portraits) - 1, _TURNED_PHOTOS).astype(int):
            image = decode(portraits[index].file)
            upright, *others = (label_of(largest_face(analyzer, np.rot90(image, turns))) for turns in range(4))
            outcomes += [(label == upright, label not in (upright, None)) for label in others]
    same, other = np.mean(outcomes, axis=0).tolist()
    return {"turned_photos": len(outcomes), "turned_with_the_same_label": same, "turned_with_another_label": other}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="as for benchmarks.outside")
    parser.add_argument("--video", required=True, help="one in which no face can be read")
    parser.add_argument("--detector")
    args = parser.parse_args()
    analyzer = Analyzer(detector=args.detector)
    labels = sum(face.label is not None for result in analyzer.run(args.video) for face in result.faces)
    figures = crowds(analyzer, args.folder) | turned(analyzer, args.folder) | {"labels_in_the_video": labels}
    assert analyzer.detector is not None
    record("inference", ["unreadable", analyzer.detector.name], figures | {"video": Path(args.video).name})


if __name__ == "__main__":
    main()
