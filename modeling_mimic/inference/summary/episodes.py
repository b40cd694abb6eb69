"""One person's labels over time, joined into episodes."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass(slots=True)
class Episode:
    label: str
    start: float
    end: float


class Episodes:
    """A label that lasts less than `shortest` seconds is flicker: it joins a neighbour, or others like it."""

    def __init__(self, shortest: float) -> None:
        self._shortest = shortest - 1e-6
        self._episodes: list[Episode] = []
        self._flicker: list[Episode] = []
        self._run: Episode | None = None

    def add(self, label: str, start: float, end: float) -> None:
        if self._run and start > self._run.end:
            self.finished()  # the face was absent or unreadable in between
        if self._run and self._run.label == label:
            self._run.end = end
        else:
            self._end_run()
            self._run = Episode(label, start, end)

    def finished(self) -> list[Episode]:
        self._end_run()
        if self._flicker and not self._joined_flicker_to_last():
            self._keep_flicker()
        return self._episodes

    def _end_run(self) -> None:
        run, self._run = self._run, None
        if run and run.end - run.start >= self._shortest:
            if self._flicker and not self._joined_flicker_to_last():
                run.start, self._flicker = self._flicker[0].start, []
            self._keep(run)
        elif run:
            self._flicker.append(run)
            if run.end - self._flicker[0].start >= self._shortest:
                self._keep_flicker()

    def _joined_flicker_to_last(self) -> bool:
        if joins := bool(self._episodes) and self._episodes[-1].end == self._flicker[0].start:
            self._episodes[-1].end, self._flicker = self._flicker[-1].end, []
        return joins

    def _keep_flicker(self) -> None:
        seconds: dict[str, float] = defaultdict(float)
        for run in self._flicker:
            seconds[run.label] += run.end - run.start
        self._keep(Episode(max(seconds, key=seconds.__getitem__), self._flicker[0].start, self._flicker[-1].end))
        self._flicker = []

    def _keep(self, episode: Episode) -> None:
        last = self._episodes[-1] if self._episodes else None
        if last and last.label == episode.label and last.end == episode.start:
            last.end = episode.end
        else:
            self._episodes.append(episode)
