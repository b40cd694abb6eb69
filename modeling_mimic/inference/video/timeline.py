"""Each person's expressions over time, kept in bounded memory and drawn as a plot."""

from pathlib import Path

import numpy as np

from ..drawing import COLOURS
from ..results import Result

_BINS = 2000
_MOST_PEOPLE = 8  # those longest in view are drawn


class Timeline:
    def __init__(self, classes: list[str]) -> None:
        self.classes = classes
        self._bin_seconds = 0.02
        self._times: set[int] = set()
        self._sums: dict[int, dict[int, np.ndarray]] = {}  # person, bin: summed scores

    def add(self, result: Result) -> None:
        while (index := int((result.time or 0) / self._bin_seconds)) >= _BINS:
            self._halve()
        self._times.add(index)
        for face in result.faces:
            if face.scores is not None:
                bins = self._sums.setdefault(face.track or 0, {})
                bins[index] = bins.get(index, 0) + np.array(list(face.scores.values()))

    def _halve(self) -> None:
        self._bin_seconds *= 2
        self._times = {index // 2 for index in self._times}
        for person, bins in self._sums.items():
            merged = self._sums[person] = {}
            for index, scores in bins.items():
                merged[index // 2] = merged.get(index // 2, 0) + scores

    def save(self, path: Path) -> None:
        from matplotlib.figure import Figure

        people = sorted(sorted(self._sums, key=lambda person: -len(self._sums[person]))[:_MOST_PEOPLE])
        figure = Figure(figsize=(10, 1 + 1.8 * max(len(people), 1)), layout="constrained")
        axes = figure.subplots(max(len(people), 1), sharex=True, squeeze=False)[:, 0]
        indices, unseen = sorted(self._times), np.zeros(len(self.classes))
        for axis, person in zip(axes, people, strict=False):
            sums = np.array([self._sums[person].get(index, unseen) for index in indices])
            shares = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-9)
            areas = axis.stackplot(np.array(indices) * self._bin_seconds, shares.T, colors=COLOURS, step="mid")
            axis.set(ylabel=f"person {person}", ylim=(0, 1), xmargin=0)
        if people:
            for text in figure.legend(areas, self.classes, loc="outside right upper").get_texts():
                text.set_parse_math(False)
        title = f"{len(people)} of {len(self._sums)} people; blank where a face is absent or cannot be read"
        axes[0].set_title(title if people else "No face could be read")
        axes[-1].set_xlabel("seconds")
        figure.savefig(path, dpi=110)
