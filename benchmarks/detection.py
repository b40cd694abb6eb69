"""What detection costs in accuracy: a split's faces, pasted into larger pictures. No label is an error."""

import argparse

import cv2
import numpy as np

from modeling_mimic import Analyzer
from modeling_mimic.data.preparation import prepare
from modeling_mimic.images import resize

from .records import record

_WIDTH, _HEIGHT = 480, 360


def pasted(face: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Enlarge to between 48 and 160 pixels, and place anywhere on a plain background of any shade."""
    side = int(random.integers(48, 161))
    top, left = (int(random.integers(16, extent - side - 16)) for extent in (_HEIGHT, _WIDTH))
    margins = (top, _HEIGHT - side - top, left, _WIDTH - side - left)
    shade = [int(random.integers(40, 216))] * 3
    return cv2.copyMakeBorder(resize(face, side, side), *margins, cv2.BORDER_CONSTANT, value=shade)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--detector", required=True)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    analyzer, random = Analyzer(detector=args.detector), np.random.default_rng(0)
    faces = prepare(args.data).split(args.split).in_order_of(analyzer.classes).labelled()
    crops = faces.rgb()
    found = [max(analyzer(pasted(crop, random)), key=lambda face: face.box[3], default=None) for crop in crops]
    right = [
        face is not None and face.label == faces.classes[label] for face, label in zip(found, faces.labels, strict=True)
    ]
    figures = {
        "split": args.split,
        "images": len(faces),
        "accuracy_on_crops": float((analyzer.classifier(crops).argmax(axis=1) == faces.labels).mean()),
        "accuracy_through_detector": float(np.mean(right)),
        "missed": found.count(None) / len(found),
        "withheld": sum(face is not None and face.label is None for face in found) / len(found),
    }
    assert analyzer.detector is not None
    record("inference", ["pasted_faces", analyzer.detector.name], figures)


if __name__ == "__main__":
    main()
