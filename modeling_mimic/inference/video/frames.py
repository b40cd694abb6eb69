"""The frames of a video file, upright and with times that rise, from any point and past any damage."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import chain, dropwhile
from typing import Any, NamedTuple, Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ...errors import MimicError
from ...images import MAX_PIXELS
from .container import Clock, can_seek, may_restart_clock, opened
from .damage import Packets
from .display import Display
from .span import SLACK, Span

_NEAR = 1.0  # seconds within which decoding on is as quick as seeking
_WATCHED = 5  # frames a second, at least; in fewer, a lively face cannot be told from a cut
_LARGE, _LONGEST_BURST = 800_000, 32  # pixels, and frames
_MOST_STRETCH = 8  # a pixel shape beyond it is a mistake
_UNTIMED = ("avi", "asf")  # they store when a frame is decoded, not when it is shown


class Frame(NamedTuple):
    number: int
    time: float
    pixels: np.ndarray  # upright RGB, not stretched
    pixel_shape: Fraction = Fraction(1)
    wanted: bool = True  # or else it lies between the span's frames, and serves only to follow people


class Gap(NamedTuple):
    time: float  # from which frames are lost or spoilt
    problem: str


class Video:
    """An open video. Its times count from its first frame.

    With `buffers`, a large frame's pixels are overwritten that many frames later, since new memory is slow.
    """

    def __init__(self, path: str, threads: int = 1, buffers: int = 0) -> None:
        self.path, self._threads = path, threads
        self._buffers: deque[av.VideoFrame] = deque(maxlen=buffers)
        self._converter = VideoReformatter()  # a frame's own would be set up anew each time
        self._files = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self._files)
            self._open()
            on_failure.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._files.__exit__(*error)  # type: ignore[arg-type]

    @property
    def seconds(self) -> float | None:
        """The length that the file states, if it does."""
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    def frames(self, span: Span, since: float = 0.0) -> Iterator[Frame | Gap]:
        """Yield the span's frames, from `since` if that is later than its start, and what is lost among them."""
        since = max(span.start, since)
        watching = replace(span, fps=span.fps * math.ceil(_WATCHED / span.fps)) if span.fps else span
        self._move_to(since)
        taken = watched = number = time = None
        for frame, seconds, damaged in self._decoded:
            if seconds < since - SLACK:
                number, time = None if self._has_sought else self._count, seconds
                continue
            if damaged:
                yield self._gap(time, seconds)
            if span.is_over(seconds):
                return
            number = self._number(frame, seconds, number, seconds - time if damaged and time else 0)
            time = seconds
            if (wanted := span.takes(seconds, taken)) or watching.takes(seconds, watched):
                taken, watched = seconds if wanted else taken, seconds
                yield Frame(number, round(seconds, 6), *self._shown(frame), wanted)
        end = self._latest + 1 / self.rate
        if (missing := self._packets.missing_end(1 / self.rate)) and not span.is_over(end):
            yield Gap(round(end, 6), f"the video is cut short: it ends at {end:.1f} s, and {missing}")
        elif self._packets.failed and not span.is_over(end):
            yield Gap(round(end, 6), f"the video is damaged at its end, from {end:.1f} s")
        elif taken is None and since == span.start:
            raise MimicError(f"the video ends at {end:.1f} s, before the start at {span.start:g} s")

    def frame_at(self, time: float) -> Frame | None:
        """Return the first frame from this time on, without its number. Asking in rising order is quickest."""
        self._move_to(time)
        found = next(((frame, seconds) for frame, seconds, _ in self._decoded if seconds >= time - SLACK), None)
        return found and Frame(-1, round(found[1], 6), *self._shown(found[0]))

    def _open(self) -> None:
        self._files.close()
        self._container = self._files.enter_context(opened(self.path))
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise MimicError("the file has no video stream that can be decoded")
        self._stream, self._decoder = stream, stream.codec_context
        _require_allowed_size(self._decoder.width, self._decoder.height)
        self._decoder.thread_type, self._decoder.thread_count = "AUTO", self._threads
        self._tick, self._is_timed = float(stream.time_base or 0), self._container.format.name not in _UNTIMED
        self.rate = float(stream.guessed_rate or 25)
        self.average_rate = min(float(stream.average_rate or self.rate), self.rate)
        self._packets, self._has_sought, self._count = Packets(self._container, stream), False, -1
        frames = self._decode(iter(self._packets), -math.inf)
        if (first := next(frames, None)) is None:
            raise MimicError("the video has no frames that can be decoded")
        self.first, self.origin = first, self._stamp(first) or 0.0
        self.display = Display.of(first, _pixel_shape(stream.sample_aspect_ratio))
        self._latest = 0.0
        self._decoded = self._timed(chain([first], frames))

    @cached_property
    def _can_seek(self) -> bool:
        return can_seek(self.path)

    def _move_to(self, time: float) -> None:
        """Not every container's seek lands before its aim, so go further back until it does."""
        if self._latest <= time <= self._latest + _NEAR or (time > self._latest and not self._can_seek):
            return
        margin = 0.0
        while time - margin > _NEAR / 2:
            try:
                self._container.seek(int((self.origin + time - margin) / self._tick), stream=self._stream)
            except av.FFmpegError:
                break
            self._decoder.flush_buffers()
            self._packets, self._has_sought = Packets(self._container, self._stream), True
            packets = dropwhile(lambda packet: not packet.is_keyframe, self._packets)
            decoded = self._timed(self._decode(packets, self.origin + time - _NEAR))
            if (first := next(decoded, None)) and first[1] <= time + SLACK:
                self._decoded = chain([first], decoded)
                return
            margin = 4 * margin or _NEAR
        self._open()

    def _decode(self, packets: Iterator[av.Packet], hurry_until: float) -> Iterator[av.VideoFrame]:
        """Before the timestamp `hurry_until`, only frames that others need are decoded."""
        hurries = False
        for packet in chain(packets, [None]):
            early = bool(packet and packet.pts is not None and packet.pts * self._tick < hurry_until)
            if early != hurries:
                self._decoder.skip_frame, hurries = "NONREF" if early else "DEFAULT", early
            try:
                yield from self._decoder.decode(packet)
            except av.FFmpegError:
                self._packets.failed = True

    def _timed(self, frames: Iterator[av.VideoFrame]) -> Iterator[tuple[av.VideoFrame, float, bool]]:
        """Yield each frame with its time, and whether damage comes before it. One stretch of damage is told once."""
        clock, step = Clock(self.origin, may_restart_clock(self._container)), 1 / self.rate
        last, told_at = None, -math.inf
        for frame in frames:
            seconds = self._latest = clock(self._stamp(frame), step)
            # A pause alone may be meant, and so may bytes between packets; together they are a loss.
            paused = last is not None and seconds - last > 1.9 * step
            lost = paused and self._packets.count - 16 <= self._packets.last_hole >= 0
            damaged = self._packets.failed or frame.is_corrupt or bool(frame.decode_error_flags) or lost
            self._packets.failed, self._count = False, self._count + 1
            yield frame, seconds, damaged and (seconds - told_at > _NEAR or (paused and last != told_at))
            last, told_at = seconds, seconds if damaged else told_at

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        stamp = frame.pts if self._is_timed else frame.dts
        return None if stamp is None else stamp * self._tick

    def _number(self, frame: av.VideoFrame, seconds: float, last: int | None, lost_seconds: float) -> int:
        if last is not None:
            return last + max(round(lost_seconds * self.rate), 1)
        if not self._has_sought:
            return self._count
        index = self._stream.index_entries
        uneven = (self.rate - self.average_rate) * (self.seconds or 0) > 1
        if uneven and len(index) == self._stream.frames and self._is_timed:
            place, first = (index.search_timestamp(each.pts or 0, any_frame=True) for each in (frame, self.first))
            return place - first
        return round(seconds * self.rate)

    def _gap(self, last_good: float | None, seconds: float) -> Gap:
        start = seconds if last_good is None else min(last_good + 1 / self.rate, seconds)
        lost = f"from {start:.2f} s to {seconds:.2f} s" if seconds - start > 0.5 / self.rate else f"at {seconds:.2f} s"
        return Gap(round(start, 6), f"the video is damaged {lost}; the frames just after may be smeared")

    def _shown(self, frame: av.VideoFrame) -> tuple[np.ndarray, Fraction]:
        display = self.display
        if (frame.width, frame.height) != (self.first.width, self.first.height):
            _require_allowed_size(frame.width, frame.height)
            shape = _pixel_shape(self._decoder.sample_aspect_ratio)
            display = replace(display, pixel_shape=1 / shape if display.transposed else shape)
        return display.upright(self._in_rgb(frame).to_ndarray()), display.pixel_shape

    def _in_rgb(self, frame: av.VideoFrame) -> av.VideoFrame:
        oldest = self._buffers[0] if self._buffers and len(self._buffers) == self._buffers.maxlen else None
        if oldest and (oldest.width, oldest.height) == (frame.width, frame.height):
            self._converter.reformat_to(frame, rgb := oldest, threads=1)
        else:
            rgb = self._converter.reformat(frame, format="rgb24", threads=1)
        if frame.width * frame.height >= _LARGE and rgb is not frame and not frame.width % 16:  # PyAV fills no others
            self._buffers.append(rgb)
        return rgb


def _pixel_shape(stated: Any) -> Fraction:
    is_sensible = stated and 1 / _MOST_STRETCH <= stated <= _MOST_STRETCH
    return Fraction(stated.numerator, stated.denominator) if is_sensible else Fraction(1)


def _require_allowed_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MimicError(f"the frames are over the limit of {MAX_PIXELS:,} pixels")


def share_of_burst(frame: Frame | Gap) -> float:
    """A large frame fills one alone, so that its buffer is not taken from it."""
    return max(frame.pixels.size / 3 / _LARGE if isinstance(frame, Frame) else 0, 1 / _LONGEST_BURST)


def read_video(path: str, span: Span | None = None, threads: int = 1, buffers: int = 0) -> Iterator[Frame | Gap]:
    with Video(path, threads, buffers) as video:
        yield from video.frames(span or Span())
