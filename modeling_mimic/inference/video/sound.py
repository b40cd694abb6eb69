"""A video's sound, carried into its annotated copy in step with the frames."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction

import av
from av.container import OutputContainer
from av.filter import Graph

from .container import Clock, can_seek, may_restart_clock, opened

_RATE = 48_000
_SAMPLE = Fraction(1, _RATE)


def count_sounds(path: str) -> int:
    with opened(path) as container:
        return sum(stream.codec_context is not None for stream in container.streams.audio)


class Sound:
    """One sound track as AAC, which every browser plays. `origin` is the timestamp of the video's first frame."""

    def __init__(self, path: str, index: int, origin: float, start: float, output: OutputContainer) -> None:
        self._output = output
        self._stream = output.add_stream("aac", rate=_RATE, layout="stereo")
        self._frames = _resampled(path, index, origin, start)
        self._next = next(self._frames, None)

    def write_until(self, seconds: float) -> None:
        while self._next is not None and (self._next.time or 0) < seconds:
            self._output.mux(self._stream.encode(self._next))
            self._next = next(self._frames, None)

    def finish(self, seconds: float) -> None:
        self.write_until(seconds)
        self._output.mux(self._stream.encode())

    def close(self) -> None:
        self._frames.close()


def _resampled(path: str, index: int, origin: float, start: float) -> Generator[av.AudioFrame, None, None]:
    """Silence fills what is lost or late, so that the rest stays in step."""
    graph, kind, written = None, None, 0
    for frame in _decoded(path, index, origin, start):
        if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
            graph = Graph()
            graph.link_nodes(
                graph.add_abuffer(sample_rate=kind[2], format=kind[0], layout=kind[1], time_base=_SAMPLE),
                graph.add("aresample", f"{_RATE}:async=1:first_pts={written * kind[2] // _RATE}"),
                graph.add("aformat", "sample_fmts=fltp:channel_layouts=stereo"),
                graph.add("abuffersink"),
            ).configure()
        assert graph is not None
        graph.push(frame)
        with suppress(av.BlockingIOError):
            while isinstance(ready := graph.pull(), av.AudioFrame):
                ready.pts, ready.time_base, written = written, _SAMPLE, written + ready.samples
                yield ready


def _decoded(path: str, index: int, origin: float, start: float) -> Iterator[av.AudioFrame]:
    with opened(path) as container, suppress(av.FFmpegError, IndexError):  # the frames' rows tell of damage
        stream = [each for each in container.streams.audio if each.codec_context is not None][index]
        if start > 2 and can_seek(path):
            container.seek(int((origin + start - 2) * av.time_base))
        clock = Clock(origin + start, may_restart_clock(container))
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    length = frame.samples / frame.sample_rate
                    if (seconds := clock(frame.time, length)) + length > 0:
                        frame.pts, frame.time_base = round(seconds * _RATE), _SAMPLE
                        yield frame
