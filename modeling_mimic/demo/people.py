"""A video's people as the page shows them: a card for each, and a timeline for narrow screens."""

from copy import copy
from pathlib import Path
from typing import Any

from ..inference.summary.thumbnails import thumbnails
from ..inference.summary.timeline import longest_readable, save_timeline
from ..inference.summary.totals import VideoTotals
from .pictures import as_address

_NARROW = 3.6  # inches


def shown_people(totals: VideoTotals, video: Path, narrow_timeline: Path) -> dict[str, Any]:
    on_disk, tracks = copy(totals), longest_readable(totals)
    on_disk.source = str(video)
    save_timeline(totals, narrow_timeline, width=_NARROW)
    faces, cards = thumbnails(on_disk, tracks), []
    for track in tracks:
        tally = totals.people[track].bins.total(len(totals.classes))
        shares = dict(zip(totals.classes, (tally.labelled / tally.readable).tolist(), strict=True))
        picture = as_address(faces[track]) if track in faces else None
        cards.append(
            {"id": track, "seen": tally.seen, "readable": tally.readable, "shares": shares, "picture": picture}
        )
    return {"people": cards, "others": len(totals.people) - len(cards)}
