"""Scoring any image classifier on any data set. Their classes meet by name."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..artifacts.folder import DIGESTS_FILE
from ..artifacts.record import RunRecord, read_record
from ..data.cropping import CropEdition, CropMode
from ..data.face_set import FaceSet
from ..data.listing import SPLITS
from ..data.preparation import prepare
from ..data.splits import with_fold, with_validation
from ..environment import describe_environment
from ..errors import MimicError
from ..files import require_empty, staged, write_json
from ..inference.classifier import Classifier
from ..labels import positions
from .metrics import score

RESULTS_FORMAT = 1
logger = logging.getLogger(__name__)


def evaluate_model(
    model: str | Path,
    data: str | Path,
    output: str | Path | None = None,
    dataset: str | None = None,
    split: str | None = None,
    crop: CropMode = "auto",
) -> dict[str, Any]:
    """Return the scores; with `output`, also write results.json and report.html there."""
    if output is not None:
        require_empty(Path(output))
    classifier = Classifier(model)
    record = read_record(classifier.folder)
    faces = prepare(data, dataset, classifier.backend.size, crop, crop_edition=_crop_edition(record))
    split, chosen, seen = _choose_split(faces, split, record)
    if (classifier.folder / DIGESTS_FILE).is_file():
        seen = np.union1d(seen, np.load(classifier.folder / DIGESTS_FILE, allow_pickle=False))
    # The data's order, then the classes that only the model has: it keeps their share, and predicting one is an error.
    in_model = positions(faces.classes, classifier.classes)
    shared = [name for name, place in zip(faces.classes, in_model, strict=True) if place >= 0]
    if not shared:
        ours, theirs = (", ".join(classes[:10]) for classes in (classifier.classes, faces.classes))
        raise MimicError(f"the model's classes ({ours}) match none of the data's ({theirs})")
    only_model = [name for place, name in enumerate(classifier.classes) if place not in in_model]
    only_data = [name for name in faces.classes if name not in shared]
    scored = chosen.in_order_of(shared + only_model).labelled()
    if not len(scored):
        raise MimicError(f"the {split} split has no labelled image of a class that the model has")
    order = positions(scored.classes, classifier.classes)
    batches = tqdm(scored.batches(64), "scoring", unit=" batches", delay=2, disable=None, leave=False)
    probabilities = np.concatenate([classifier(batch.rgb())[:, order] for batch in batches])
    results = score(probabilities, scored, seen) | {
        "format": RESULTS_FORMAT,
        "model": str(model),
        "split": split,
        "classes_the_model_lacks": only_data,
        "images_of_those_classes": len(chosen.labelled()) - len(scored),
        "classes_the_data_lacks": only_model,
        "skipped_files": len(faces.info["skipped"]),
        **describe_environment(),
    }
    if only_data:
        lacking = ", ".join(only_data)
        logger.warning("the model lacks %s, so %d images are left out", lacking, results["images_of_those_classes"])
    if only_model:
        logger.warning("the data lacks %s; predicting one counts as an error", ", ".join(only_model[:10]))
    if output is not None:
        from .report import render_report

        with staged(Path(output)) as draft:
            write_json(draft / "results.json", results)
            (draft / "report.html").write_text(
                render_report(results, scored, probabilities, classifier), "utf-8", "backslashreplace"
            )
    return results


def _crop_edition(record: RunRecord | None) -> CropEdition:
    """A model that trained on whole photos gets the crops of its run, by which its splits are known."""
    return 2 if record is None or record.data.crop == "none" else record.recipe["data"].get("crop_edition", 1)


def _choose_split(faces: FaceSet, split: str | None, record: RunRecord | None) -> tuple[str, FaceSet, np.ndarray]:
    """Return the split's name, its images, and the digests of the training images beside it."""
    published, nothing_seen = faces, faces.digests[:0]
    run = record if record and faces.content_id() in record.data.sources else None  # if it trained on this data
    options = run.recipe["data"] if run else {}
    if options.get("folds"):
        faces = with_fold(faces, options["fold"], options["folds"])
    if split is None:
        present = [name for name in ("test", "validation") if len(faces.split(name))]
        split = present[0] if present else "validation" if run else "all"
    if split == "all":
        return split, published, with_validation(faces).split("train").digests if run else nothing_seen
    if run and options["reshuffles"] > 1:
        faces = with_validation(faces, run.kept_round, reshuffle=True)
    elif run or split != "test":
        faces = with_validation(faces)
    if not len(faces.split(split)):
        present = [name for name in SPLITS if len(with_validation(faces).split(name))]
        raise MimicError(f"the data has no {split} split; choose {', '.join(present)} or all")
    return split, faces.split(split), nothing_seen if split == "train" else faces.split("train").digests
