"""The summary of a job's videos, and its files."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from ...errors import MimicError
from ...files import require_empty, staged, writing
from ...text import folder_name, printable
from ..copies import note_copy
from ..results import Result
from ..saved import read_results
from ..writers import csv_lines
from . import tables
from .elan import save_elan
from .totals import BIN_SECONDS, SHORTEST_EPISODE, VideoTotals, require_sensible

logger = logging.getLogger(__name__)


class Summary:
    def __init__(self, bin_seconds: float = BIN_SECONDS, shortest: float = SHORTEST_EPISODE) -> None:
        require_sensible(bin_seconds, shortest)
        self._options = bin_seconds, shortest
        self.videos: list[VideoTotals] = []
        self.photos = 0

    def add(self, result: Result) -> None:
        if result.time is None:
            self.photos += not result.error
            return
        if not (self.videos and self.videos[-1].goes_on_with(result)):
            self.videos.append(VideoTotals(result.source, *self._options))
        self.videos[-1].add(result)

    def save(self, people: Path, prefix: str = "", thumbnails: bool = False) -> None:
        """Write the table of people, last, and beside it the other files, whose names begin with `prefix`."""
        from .timeline import save_timeline

        if self.photos:
            logger.warning("photos have no time, so the summary leaves %d out", self.photos)
        videos, folder = [video.finished() for video in self.videos], people.parent
        with writing(folder):
            for video, stem in zip(videos, _distinct_stems(video.source for video in videos), strict=True):
                with staged(folder / f"{prefix}{stem}.eaf") as draft:
                    save_elan(video, draft)
                with staged(plot := folder / f"{prefix}{stem}-timeline.png") as draft:
                    save_timeline(video, draft, thumbnails and _can_be_read_again(video.source))
                note_copy(plot)
            others = {tables.bins: f"{prefix}bins.csv", tables.episodes: f"{prefix}episodes.csv"}
            for table, name in (others | {tables.people: people.name}).items():
                with staged(folder / name) as draft:
                    draft.write_text(csv_lines(table(videos)), "utf-8", "backslashreplace", newline="")


def files_beside(people: Path, prefix: str, sources: Iterable[str]) -> list[Path]:
    """Return what `Summary.save` may write for these videos."""
    names = [name for stem in _distinct_stems(sources) for name in (f"{stem}.eaf", f"{stem}-timeline.png")]
    return [people, *(people.with_name(prefix + name) for name in ("bins.csv", "episodes.csv", *names))]


def summarise(
    results: str | os.PathLike[str] | Iterable[Result],
    output: str | os.PathLike[str],
    bin_seconds: float = BIN_SECONDS,
    shortest_episode: float = SHORTEST_EPISODE,
    thumbnails: bool = False,
) -> None:
    """Write each person's totals, time bins, episodes and timeline into the new folder `output`.

    Args:
        results: a `.csv` or `.jsonl` file of `predict`, or results as `Analyzer.run` gives them.
        output: it gets people.csv, bins.csv and episodes.csv, and for each video a timeline and an ELAN file.
        bin_seconds: the length of a time bin.
        shortest_episode: seconds; a label that lasts less is flicker, and joins its neighbours' episode.
        thumbnails: show each person's face in the timeline, for which the video is read again.
    """
    require_empty(folder := Path(output))
    summary = Summary(bin_seconds, shortest_episode)
    for result in _in_time_order(results) if isinstance(results, str | os.PathLike) else results:
        summary.add(result)
    if not summary.videos:
        raise MimicError("the results hold no frame of a video, and only those have people and times")
    summary.save(folder / "people.csv", thumbnails=thumbnails)


def _in_time_order(file: str | os.PathLike[str]) -> Iterator[Result]:
    """Rows that a spreadsheet has sorted otherwise are put back, in memory."""
    if _is_in_time_order(read_results(file)):
        yield from read_results(file)
        return
    for _, group in groupby(sorted(read_results(file), key=_place), key=_place):
        same = list(group)
        yield replace(same[0], faces=list({face.track: face for each in same for face in each.faces}.values()))


def _is_in_time_order(results: Iterable[Result]) -> bool:
    sources, last = set[str](), ("", 0.0, False)
    for place in (_place(result) for result in results if result.frame is not None or not result.error):
        if place[0] in sources and (place[0] != last[0] or place <= last):
            return False
        sources.add(place[0])
        last = place
    return True


def _place(result: Result) -> tuple[str, float, bool]:
    return result.source, result.time or 0.0, not result.error


def _distinct_stems(sources: Iterable[str]) -> Iterator[str]:
    taken: Counter[str] = Counter()
    for source in sources:
        stem = folder_name(Path(source).stem, 50)
        taken[stem.casefold()] += 1
        yield stem if (number := taken[stem.casefold()]) == 1 else f"{stem} ({number})"


def _can_be_read_again(source: str) -> bool:
    if not (found := os.path.isfile(source)):
        logger.warning("%s is not a file here, so its timeline has no thumbnails", printable(source))
    return found
