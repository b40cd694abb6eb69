"""The whole path from photo to label, on face sets that no shipped model trains on. No label counts as an error."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from modeling_mimic import Analyzer
from modeling_mimic.evaluation.metrics import summarise, wilson_interval
from modeling_mimic.images import decode
from modeling_mimic.labels import EXPRESSIONS, canonical

from .outside_sets import CROPPED, HALVES, SETS, Portrait, half
from .records import record

_MIRRORED = 1000  # photos of a large set, at least
Scores = dict[str, float] | None


def largest_face(analyzer: Analyzer, image: np.ndarray) -> Scores:
    faces = analyzer(image)
    return max(faces, key=lambda face: max(face.box[2:])).scores if faces else None


def label_of(scores: Scores) -> str | None:
    return max(scores, key=scores.__getitem__) if scores else None


def figures(portraits: list[Portrait], answers: list[Scores]) -> dict[str, Any]:
    truth = np.array([EXPRESSIONS.index(portrait.label) for portrait in portraits])
    right = np.array([label_of(scores) == portrait.label for portrait, scores in zip(portraits, answers, strict=True)])
    recall = {EXPRESSIONS[label]: float(right[truth == label].mean()) for label in np.unique(truth)}
    answered = np.array([scores is not None for scores in answers])
    probabilities = np.array([[scores.get(name, 0) for name in EXPRESSIONS] for scores in answers if scores])
    return {
        "images": len(portraits),
        "people": len({portrait.person for portrait in portraits}),
        "accuracy": float(right.mean()),
        "accuracy_interval": wilson_interval(int(right.sum()), len(right)),
        "mean_recall": float(np.mean(list(recall.values()))),
        "recall": recall,
        "ece": summarise(probabilities, truth[answered])["ece"],
        "withheld": float(1 - answered.mean()),
    }


def measure(root: Path, name: str, which: str, model: str, detector: str | None) -> dict[str, Any]:
    """Score one half of a set with one of our models, and record it."""
    analyzer, portraits = Analyzer(model, detector, cropped=name in CROPPED), half(root, name, which)
    answers, same = [], []
    for index, portrait in enumerate(portraits):
        image = decode(portrait.file)
        answers.append(largest_face(analyzer, image))
        if index % (len(portraits) // _MIRRORED or 1) == 0:
            same.append(label_of(answers[-1]) == label_of(largest_face(analyzer, image[:, ::-1])))
    measured = figures(portraits, answers) | {
        "same_label_mirrored": float(np.mean(same)),
        "model_digest": analyzer.classifier.digest,
        "detector": analyzer.detector and analyzer.detector.name,
    }
    record("outside", [which, name, Path(model).name], measured)
    return measured


def fer(python: str, portraits: list[Portrait], cropped: bool) -> dict[str, Any]:
    command = [python, "-P", str(Path(__file__).with_name("fer_scores.py")), *["--cropped"] * cropped]
    files = json.dumps([str(portrait.file) for portrait in portraits])
    output = subprocess.run(command, input=files, capture_output=True, text=True, check=True).stdout
    answers = json.loads(output.splitlines()[-1])
    return figures(portraits, [each and {canonical(name): each[name] for name in each} for each in answers])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="it holds the clones that docs/results.md names")
    parser.add_argument("--models", nargs="*", default=["nano"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--half", choices=HALVES, default="reporting")
    parser.add_argument("--detector")
    parser.add_argument("--fer-python", help="the Python of an environment that has the `fer` package")
    args = parser.parse_args()
    for name in args.sets:
        for model in args.models:
            measure(args.folder, name, args.half, model, args.detector)
        if args.fer_python:
            theirs = fer(args.fer_python, half(args.folder, name, args.half), name in CROPPED)
            record("outside", [args.half, name, "fer"], theirs)


if __name__ == "__main__":
    main()
