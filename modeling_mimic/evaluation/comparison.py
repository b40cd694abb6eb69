"""Several models on several data sets: one table, one picture, and paired differences."""

import csv
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ..data.cropping import CropMode
from ..data.layouts import with_names
from ..data.reading import Reading
from ..files import require_empty, staged, write_json
from ..inference.classifier import Classifier
from ..text import csv_text, folder_name
from .evaluator import RESULTS_FORMAT, Evaluation, evaluate

_RESAMPLES = 2000
_FIGURES = ("split", "images", "subjects", "accuracy", "mean_recall", "macro_f1", "ece", "leaked_images")


def compare_models(
    models: Sequence[str | Path],
    data: Sequence[str | Path],
    output: str | Path,
    datasets: Sequence[str] = (),
    split: str | None = None,
    crop: CropMode = "auto",
    **reading: Any,
) -> dict[str, Any]:
    """Score each model on each data set, and return what `output/comparison.json` holds."""
    require_empty(Path(output))
    classifiers = dict(zip(_short_names(models), map(Classifier, models), strict=True))
    rows, differences = [], []
    with staged(Path(output)) as draft:
        for data_name, (source, dataset) in zip(_short_names(data), with_names(data, datasets), strict=True):
            done = {}
            for (name, classifier), model in zip(classifiers.items(), models, strict=True):
                done[name] = evaluate(str(model), classifier, source, dataset, split, crop, Reading(**reading))
                done[name].save(draft / data_name / name if len(models) > 1 else draft / data_name)
                rows.append({"model": name, "data": data_name} | _row(done[name].results))
            for first, second in combinations(done, 2):
                paired = paired_difference(done[first], done[second])
                differences.append({"data": data_name, "model": second, "minus": first} | paired)
        comparison = {"format": RESULTS_FORMAT, "rows": rows, "differences": differences}
        _save(comparison, draft)
    return comparison


def _short_names(paths: Sequence[str | Path]) -> list[str]:
    """Name each by as much of its end as tells it from the others."""
    parts = [Path(path).resolve().parts[1:] if Path(path).exists() else Path(path).parts for path in paths]
    for depth in range(1, max(map(len, parts)) + 2):
        names = [folder_name("-".join(each[-depth:])) for each in parts]
        if len({name.casefold() for name in names}) == len(names):
            return names
    return [f"{folder_name(each[-1])}-{number}" for number, each in enumerate(parts, 1)]


def _row(results: dict[str, Any]) -> dict[str, Any]:
    low, high = results["accuracy_interval"]
    left_out = {key: results[key] for key in ("images_of_those_classes", "images_without_a_face")}
    return {key: results[key] for key in _FIGURES} | {"accuracy_low": low, "accuracy_high": high} | left_out


def paired_difference(first: Evaluation, second: Evaluation) -> dict[str, Any]:
    """Return the second model's accuracy minus the first's, on the images that both were scored on."""
    before, after = _outcomes(first), _outcomes(second)
    common = [key for key in before if key in after]
    gains = np.array([after[key][0] - before[key][0] for key in common], float)
    subjects = [before[key][1] for key in common]
    units = [subject or repr(key) for subject, key in zip(subjects, common, strict=True)]
    low, high = bootstrap_interval(gains, units) if len(set(units)) > 1 else (None, None)
    figures = {"images": len(common), "difference": float(gains.mean()) if common else None, "low": low, "high": high}
    return figures | {"resampled_by": "subject" if any(subjects) else "image"}


def _outcomes(evaluation: Evaluation) -> dict[tuple[str, int], tuple[int, str]]:
    """Return whether each image was right, and its subject. A table may give one name twice."""
    faces, outcomes = evaluation.faces, {}
    times: Counter[str] = Counter()
    right = evaluation.probabilities.argmax(axis=1) == faces.labels
    for name, subject, is_right in zip(faces.columns["name"], faces.columns["subject"], right, strict=True):
        times[name] += 1
        outcomes[name, times[name]] = int(is_right), str(subject)
    return outcomes


def bootstrap_interval(values: np.ndarray, units: Sequence[str]) -> tuple[float, float]:
    """Return the 95% percentile interval of the mean, drawing whole units with replacement."""
    numbers = np.unique(units, return_inverse=True)[1]
    totals = np.stack([np.bincount(numbers, values), np.bincount(numbers)], axis=1)
    kinds, counts = np.unique(totals, axis=0, return_counts=True)  # units with equal totals are interchangeable
    drawn = np.random.default_rng(0).multinomial(len(totals), counts / len(totals), _RESAMPLES) @ kinds
    low, high = np.percentile(drawn[:, 0] / drawn[:, 1], [2.5, 97.5]).tolist()
    return low, high


def _save(comparison: dict[str, Any], folder: Path) -> None:
    from .plots import comparison_plot

    write_json(folder / "comparison.json", comparison)
    for name, rows in (("comparison", comparison["rows"]), ("differences", comparison["differences"])):
        if rows:
            with open(folder / f"{name}.csv", "w", encoding="utf-8", newline="") as file:
                cells = (["unknown" if cell is None else csv_text(cell) for cell in row.values()] for row in rows)
                csv.writer(file).writerows([list(rows[0]), *cells])
    comparison_plot(comparison["rows"], folder / "comparison.png")
