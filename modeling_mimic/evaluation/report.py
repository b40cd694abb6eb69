"""One self-contained HTML page about an evaluation."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..data.face_set import FaceSet
from ..images import resize
from ..inference.classifier import Classifier
from . import plots
from .metrics import percent
from .occlusion import occlusion_map

_TEMPLATE = Path(__file__).with_name("report.html.jinja")
_ERRORS, _MAPS, _FEWEST_POINTS = 24, 8, 8
_THUMBNAIL = 96


def render_report(results: dict[str, Any], faces: FaceSet, probabilities: np.ndarray, classifier: Classifier) -> str:
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    surest = np.argsort(-confidence, kind="stable")
    wrong = surest[(predicted != faces.labels)[surest]][:_ERRORS]
    errors = [
        {
            "picture": plots.data_address(resize(image, _THUMBNAIL, _THUMBNAIL)),
            "name": faces.columns["name"][row],
            "label": faces.classes[faces.labels[row]],
            "predicted": faces.classes[predicted[row]],
            "confidence": confidence[row],
        }
        for row, image in zip(wrong, faces[wrong].rgb(), strict=True)
    ]
    # A large model takes about half a second for an image on a CPU, so it gets fewer of them.
    steps, points = (7, 500) if classifier.backend.size <= 128 else (5, 400)
    right = surest[(predicted == faces.labels)[surest]]
    typical = [
        rows[len(rows) // 4]
        for label in np.unique(faces.labels[right])[:_MAPS]
        for rows in [right[faces.labels[right] == label]]
    ]
    maps = [
        {
            "picture": plots.heat_overlay(image, occlusion_map(image, classifier, steps)),
            "label": faces.classes[faces.labels[row]],
        }
        for row, image in zip(typical, faces[np.array(typical, int)].rgb(), strict=True)
    ]
    sample = faces[np.random.default_rng(0).permutation(len(faces))[:points]]
    features = classifier.features(sample.rgb()) if len(sample) >= _FEWEST_POINTS else None
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["percent"] = percent
    return environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        results,
        confusion_plot=plots.confusion_plot(np.array(results["confusion"]), faces.classes),
        reliability_plot=plots.reliability_plot(results["reliability"]),
        feature_plot=None if features is None else plots.feature_plot(features, sample.labels, faces.classes),
        points=len(sample),
        errors=errors,
        maps=maps,
    )
