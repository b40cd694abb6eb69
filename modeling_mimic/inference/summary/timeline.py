"""A lane for each person, coloured by episode. Where people are few, their scores lie below it."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import Patch
from matplotlib.ticker import AutoLocator, FuncFormatter, MultipleLocator

from ..palette import UNREADABLE, class_colours
from .totals import Person, VideoTotals

_MOST_PEOPLE = 40  # those readable for longest are drawn
_MOST_WITH_SCORES, _MOST_IN_LEGEND = 4, 16
_DPI, _STRIP, _GAP, _SCORES, _THUMBNAIL = 120, 0.26, 0.1, 0.9, 0.45  # inches
_NARROWEST = 1 / 150  # of the plot, for a person's appearance
_TICKS = (5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)  # seconds
_HATCHED = {"facecolor": UNREADABLE, "edgecolor": "#777777", "hatch": "////", "linewidth": 0}


def save_timeline(video: VideoTotals, path: Path, with_thumbnails: bool = False, width: float = 10) -> None:
    """`width` is in inches; the text keeps its size, so a narrow plot suits a narrow screen."""
    tracks, colours = longest_readable(video), class_colours(video.classes)
    strip = _THUMBNAIL if with_thumbnails else _STRIP
    scores = _SCORES if len(tracks) <= _MOST_WITH_SCORES else 0
    lane = strip + _GAP + (scores and scores + 2 * _GAP)
    figure = Figure(figsize=(width, 1.0 + 5 / width + lane * max(len(tracks), 1)), dpi=_DPI, layout="constrained")
    axis = figure.subplots()
    for place, track in enumerate(tracks):
        _draw_strip(axis, video, video.people[track], place * lane, strip, colours)
        if scores:
            _draw_scores(axis, video, video.people[track], place * lane + strip + _GAP / 2, colours)
    middles = [place * lane + strip / 2 for place in range(len(tracks))]
    axis.set_yticks(middles, [f"#{track}" for track in tracks])
    axis.tick_params(axis="y", length=0, pad=4 + 72 * _THUMBNAIL * with_thumbnails)
    if with_thumbnails:
        _draw_thumbnails(axis, video, dict(zip(tracks, middles, strict=True)))
    axis.set(ylim=(lane * max(len(tracks), 1), -_GAP), xlim=(video.start, max(video.end, video.start + 1e-3)))
    _label_time(axis, video.end - video.start, video.end, ticks=width)
    axis.spines[["top", "right", "left"]].set_visible(False)
    axis.set_title(_title(video, len(tracks), bool(scores), width), loc="left", fontsize="medium")
    shown = list(colours.items())[:_MOST_IN_LEGEND]
    handles = [*(Patch(color=colour) for _, colour in shown), Patch(**_HATCHED)]  # type: ignore[arg-type]
    names = [*(name[:24] for name, _ in shown), "unreadable"]
    legend = figure.legend(
        handles, [" "] * len(names), loc="outside lower center", ncols=round(width / 1.9), frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    figure.savefig(path, format="png")


def longest_readable(video: VideoTotals) -> list[int]:
    seconds = {track: person.bins.total(len(video.classes)).readable for track, person in video.people.items()}
    return sorted(sorted(filter(seconds.get, seconds), key=lambda track: -seconds[track])[:_MOST_PEOPLE])


def _title(video: VideoTotals, drawn: int, with_scores: bool, width: float) -> str:
    if not drawn:
        return "No face could be read"
    parts = ["The label over time", *["and below it the scores, stacked"] * with_scores]
    parts += [f"of the {drawn} in {len(video.people)} read for longest"] * (drawn < len(video.people))
    return (", " if width > 7 else ",\n").join(parts)


def _draw_strip(
    axis: Axes, video: VideoTotals, person: Person, top: float, height: float, colours: dict[str, str]
) -> None:
    """A brief appearance is widened, so that it shows."""
    narrowest, spans = _NARROWEST * (video.end - video.start), defaultdict(list)
    episodes = person.episodes.finished()
    unread = [
        (a, b - a) for a, b, tally in person.plotted.tallies(len(video.classes)) if tally.readable < tally.seen - 1e-9
    ]
    axis.broken_barh([(video.start, video.end - video.start)], (top, height), color="#f4f4f4", linewidth=0)
    axis.broken_barh(unread, (top, height), **_HATCHED)  # type: ignore[arg-type]
    for episode, following in zip(episodes, [*(each.start for each in episodes[1:]), np.inf], strict=True):
        start = min(episode.start, video.end - narrowest) if len(episodes) == 1 else episode.start
        spans[episode.label].append((start, max(episode.end, min(start + narrowest, following)) - start))
    for label, bars in spans.items():
        axis.broken_barh(bars, (top, height), color=colours[label], linewidth=0)


def _draw_scores(axis: Axes, video: VideoTotals, person: Person, top: float, colours: dict[str, str]) -> None:
    times, shares, nothing = [], [], np.zeros(len(video.classes))
    for start, end, tally in person.plotted.tallies(len(video.classes)):
        times += [start, end]
        shares += [tally.scored / tally.readable if tally.readable else nothing, nothing]
    edges = top + _SCORES * (1 - np.cumsum([[0, *row] for row in shares], axis=1).T)
    for low, high, colour in zip(edges, edges[1:], colours.values(), strict=False):
        axis.fill_between(times, low, high, step="post", color=colour, linewidth=0, antialiased=False)


def _draw_thumbnails(axis: Axes, video: VideoTotals, middles: dict[int, float]) -> None:
    from .thumbnails import thumbnails

    for track, pixels in thumbnails(video, middles).items():
        image, place = OffsetImage(pixels, zoom=72 * _THUMBNAIL / len(pixels)), (0, middles[track])
        box = AnnotationBbox(
            image, place, xycoords=("axes fraction", "data"), box_alignment=(1.05, 0.5), frameon=False, pad=0
        )
        axis.add_artist(box)


def _label_time(axis: Axes, length: float, end: float, ticks: float) -> None:
    def on_a_clock(seconds: float, _: object) -> str:
        minutes, rest = divmod(round(seconds), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if end >= 3600 else f"{minutes}:{rest:02}"

    step = next((step for step in _TICKS if length / step <= ticks), None)
    if end < 120 or length < 15 or step is None:
        axis.xaxis.set_major_locator(AutoLocator())
        axis.set_xlabel("seconds")
    else:
        axis.xaxis.set(major_locator=MultipleLocator(step), major_formatter=FuncFormatter(on_a_clock))
        axis.set_xlabel("hours:minutes:seconds" if end >= 3600 else "minutes:seconds")
