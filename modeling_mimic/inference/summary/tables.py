"""The summary's three tables. Times are in seconds; means and shares are of the time in which a face was readable."""

from collections.abc import Iterator, Sequence

from .totals import Tally, VideoTotals

Table = Iterator[list[object]]


def people(videos: Sequence[VideoTotals]) -> Table:
    classes = _classes(videos)
    yield ["source", "person", "first_seen", "last_seen", *_titles(classes), "episodes"]
    for video in videos:
        for track, person in video.people.items():
            cells = _cells(person.bins.total(len(video.classes)), video.classes, classes)
            yield [video.source, track, *_rounded(person.first, person.last), *cells, len(person.episodes.finished())]


def bins(videos: Sequence[VideoTotals]) -> Table:
    classes = _classes(videos)
    yield ["source", "person", "start", "end", *_titles(classes)]
    for video in videos:
        for track, person in video.people.items():
            for start, end, tally in person.bins.tallies(len(video.classes)):
                yield [video.source, track, *_rounded(start, end), *_cells(tally, video.classes, classes)]


def episodes(videos: Sequence[VideoTotals]) -> Table:
    yield ["source", "person", "label", "start", "end", "duration"]
    for video in videos:
        for track, person in video.people.items():
            for each in person.episodes.finished():
                yield [video.source, track, each.label, *_rounded(each.start, each.end, each.end - each.start)]


def _classes(videos: Sequence[VideoTotals]) -> list[str]:
    return list(dict.fromkeys(name for video in videos for name in video.classes))


def _titles(classes: list[str]) -> list[str]:
    by_class = [f"{kind}_{name}" for kind in ("mean", "share") for name in classes]
    return ["seconds_seen", "seconds_readable", "most_frequent", *by_class]


def _cells(tally: Tally, own_classes: list[str], classes: list[str]) -> list[object]:
    cells: list[object] = [*_rounded(tally.seen, tally.readable)]
    if not tally.readable:
        return cells + [None] * (1 + 2 * len(classes))
    cells.append(own_classes[tally.labelled.argmax()])
    for seconds in (tally.scored, tally.labelled):
        cells += map(dict(zip(own_classes, _rounded(*seconds / tally.readable), strict=True)).get, classes)
    return cells


def _rounded(*values: float) -> list[float]:
    return [round(float(value), 6) for value in values]
