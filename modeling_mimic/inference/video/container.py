"""Opening a video file, reading its clock, and moving to a time in it."""

import os
import statistics
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import av
from av.container import InputContainer

from ...errors import MimicError

_LOCAL_ONLY = {"protocol_whitelist": "file"}  # a playlist named .mp4 must not reach the network
_JITTER, _JUMP = 0.5, 10.0  # seconds backwards and forwards, beyond which a clock has been set anew
_LONGEST_PAUSE = 3600.0  # the same, in a file whose clock should never be
_PROBES = 23


@contextmanager
def opened(path: str) -> Iterator[InputContainer]:
    try:
        with av.open(str(Path(path).absolute()), options=_LOCAL_ONLY) as container:
            yield container
    except av.FFmpegError as error:
        raise MimicError(f"cannot read the video: {error.strerror}") from error


def may_restart_clock(container: InputContainer) -> bool:
    """Tell whether files of this kind can be joined end to end, as MPEG's streams can."""
    return bool(container.format.flags & av.format.Flags.ts_discont.value)


class Clock:
    """Turns a stream's timestamps into seconds from `origin` that only rise."""

    def __init__(self, origin: float, may_restart: bool) -> None:
        self._offset, self._jump = -origin, _JUMP if may_restart else _LONGEST_PAUSE
        self._last: float | None = None
        self._next = 0.0

    def __call__(self, stamp: float | None, duration: float) -> float:
        seconds = self._next if stamp is None else stamp + self._offset
        if self._last is not None:
            if not -_JITTER <= seconds - self._last <= self._jump:
                self._offset, seconds = self._offset + self._next - seconds, self._next
            seconds = max(seconds, self._last + 1e-4)
        self._last, self._next = seconds, seconds + duration
        return seconds


def can_seek(path: str) -> bool:
    """A file that was joined from several has the same timestamp in several places, and a raw stream has none."""
    with opened(path) as container:
        if not may_restart_clock(container) or container.format.name == "ogg":
            return container.start_time is not None
        stamps = []
        for probe in range(_PROBES):
            with suppress(av.FFmpegError, StopIteration):
                container.seek(os.path.getsize(path) * probe // _PROBES, unsupported_byte_offset=True)
                packets = container.demux(video=0)
                stamps.append(next(float(each.dts * each.time_base) for each in packets if each.dts is not None))
    steps = [later - earlier for earlier, later in pairwise(stamps)]
    return bool(steps) and min(steps) >= 0 and max(steps) <= _JUMP + 3 * statistics.median(steps)
