"""Scoring any image classifier on any data set. Their classes meet by name."""

import csv
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..data.cropping import NO_FACE, CropMode
from ..data.face_set import FaceSet
from ..data.reading import Reading
from ..environment import describe_environment
from ..errors import MimicError
from ..files import require_empty, staged, write_json
from ..inference.classifier import Classifier
from ..labels import positions
from ..text import csv_text, printable
from .held_out import Provenance
from .metrics import score

RESULTS_FORMAT = 1
logger = logging.getLogger(__name__)


@dataclass
class Evaluation:
    results: dict[str, Any]
    faces: FaceSet  # those that were scored
    probabilities: np.ndarray  # in the order of their classes
    classifier: Classifier

    def save(self, folder: Path) -> None:
        from .report import render_report

        write_json(folder / "results.json", self.results)
        self._write_predictions(folder / "predictions.csv")
        page = render_report(self.results, self.faces, self.probabilities, self.classifier)
        (folder / "report.html").write_text(page, "utf-8", "backslashreplace")

    def _write_predictions(self, file: Path) -> None:
        classes, columns = self.faces.classes, self.faces.columns
        with open(file, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            table = csv.writer(stream)
            table.writerow(["file", "subject", "truth", "predicted", *(f"score_{name}" for name in classes)])
            for name, subject, label, scores in zip(
                columns["name"], columns["subject"], self.faces.labels, self.probabilities, strict=True
            ):
                texts = (name, str(subject), classes[label], classes[scores.argmax()])
                table.writerow([*map(csv_text, texts), *scores.round(6).tolist()])


def evaluate_model(
    model: str | Path,
    data: str | Path,
    output: str | Path | None = None,
    dataset: str | None = None,
    split: str | None = None,
    crop: CropMode = "auto",
    **reading: Any,
) -> dict[str, Any]:
    """Return the scores; with `output`, also write results.json, predictions.csv and report.html there.

    `reading` takes the options that settle an unclear layout, such as `subject_column="who"`.
    """
    if output is not None:
        require_empty(Path(output))
    evaluation = evaluate(str(model), Classifier(model), data, dataset, split, crop, Reading(**reading))
    if output is not None:
        with staged(Path(output)) as draft:
            evaluation.save(draft)
    return evaluation.results


def evaluate(
    name: str,
    classifier: Classifier,
    data: str | Path,
    dataset: str | None,
    split: str | None,
    crop: CropMode,
    reading: Reading,
) -> Evaluation:
    provenance = Provenance.of(classifier.folder)
    faces = provenance.prepare(data, dataset, classifier.backend.size, crop, reading)
    chosen = provenance.choose(faces, split)
    shared, only_model, only_data = _meet(faces.classes, classifier.classes)
    # The model keeps the classes that the data lacks: they keep their share, and predicting one is an error.
    scored = chosen.faces.in_order_of(shared + only_model).labelled()
    if not len(scored):
        raise MimicError(f"the {chosen.split} split has no labelled image of a class that the model has")
    order = positions(scored.classes, classifier.classes)
    batches = tqdm(scored.batches(512), "scoring", unit=" batches", delay=2, disable=None, leave=False)
    probabilities = np.concatenate([classifier(batch.rgb())[:, order] for batch in batches])
    results = score(probabilities, scored, chosen.seen, chosen.training_known) | {
        "format": RESULTS_FORMAT,
        "model": name,
        "model_digest": classifier.digest,
        "split": chosen.split,
        "subjects": len(set(scored.columns["subject"]) - {""}) or None,
        "crop": faces.info["crop"],
        "crop_reason": faces.info["crop_reason"],
        "classes_the_model_lacks": only_data,
        "images_of_those_classes": len(chosen.faces.labelled()) - len(scored),
        "classes_the_data_lacks": only_model,
        "skipped_files": len(faces.info["skipped"]),
        "images_without_a_face": sum(reason == NO_FACE for _, reason in faces.info["skipped"]),
        "skipped": [{"name": name, "reason": reason} for name, reason in faces.info["skipped"]],
        **describe_environment(),
    }
    if only_data:
        lacking = printable(", ".join(only_data))
        logger.warning("the model lacks %s, so %d images are left out", lacking, results["images_of_those_classes"])
    if only_model:
        logger.warning("the data lacks %s; predicting one counts as an error", printable(", ".join(only_model[:10])))
    return Evaluation(results, scored, probabilities, classifier)


def _meet(of_data: list[str], of_model: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Return the classes that both have, in the data's order, then those of the model alone and of the data alone."""
    in_model = positions(of_data, of_model)
    shared = [name for name, place in zip(of_data, in_model, strict=True) if place >= 0]
    if not shared:
        ours, theirs = (", ".join(classes[:10]) for classes in (of_model, of_data))
        raise MimicError(f"the model's classes ({ours}) match none of the data's ({theirs}); see --labels")
    only_model = [name for place, name in enumerate(of_model) if place not in in_model]
    return shared, only_model, [name for name in of_data if name not in shared]
