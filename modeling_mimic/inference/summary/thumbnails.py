"""A small picture of each person, cut from the video on request."""

from collections.abc import Iterable

import numpy as np

from ...errors import MimicError
from ...faces.crop import cut_square
from ..video.frames import Video
from ..video.stream import in_true_shape
from .totals import VideoTotals

_SIDE, _SPAN = 96, 1.5  # pixels, and face heights


def thumbnails(totals: VideoTotals, tracks: Iterable[int]) -> dict[int, np.ndarray]:
    found, frame = {}, None
    try:
        with Video(totals.source) as video:
            for track in sorted(tracks, key=lambda track: totals.people[track].portrait[1]):
                _, time, (x, y, width, height) = totals.people[track].portrait
                if frame := frame if frame and frame.time >= time else video.frame_at(time):
                    photo, stretch = in_true_shape(frame)
                    centre = (x + width / 2) * stretch, y + height / 2
                    found[track] = cut_square(photo.pixels, centre, _SPAN * max(height, 1), 0, _SIDE)
    except MimicError as error:
        raise MimicError(f"thumbnails need {totals.source}: {error}") from error
    return found
