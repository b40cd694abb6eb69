"""Noticing what a video has lost: bytes in its middle, or its end."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer

_HOLE = 2048  # bytes between packets; a container's own notes take fewer
_SHORTFALL = 0.2  # seconds by which a whole file's packets may end before its stated length
_MOST_FAILURES = 1000
_TIMED_AS_A_WHOLE = ("matroska,webm", "flv")
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")  # the id of the header that holds the file's size


class Packets:
    """A video stream's packets, with an account of the whole file's. It reads on after errors."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream, self._size = container, stream, container.size or 0
        self.failed = False  # since the caller last reset it
        self.last_hole = -1  # the count of video packets at which the demuxer last passed over bytes
        self.count = 0
        self._reached = 0.0  # seconds, in any stream
        self._end_of_last: int | None = None
        # Only these pass over damage in silence, and keep their packets in the order of reading.
        self._hole = _HOLE if container.format.name in _TIMED_AS_A_WHOLE else math.inf
        self._stated_size = 0
        if container.format.name == "asf":
            self._stated_size, block = _asf_sizes(container.name)
            self._hole = 2 * block + _HOLE

    def __iter__(self) -> Iterator[av.Packet]:
        for _ in range(_MOST_FAILURES):
            try:
                for packet in self._container.demux():
                    if packet.size:
                        self._note(packet)
                        if packet.stream_index == self._stream.index:
                            self.count += 1
                            if not self._is_cut_off(packet):
                                yield packet
                return
            except (av.FFmpegError, IndexError):  # PyAV raises the latter where garbage passes for a new stream
                self.failed = True

    def _is_cut_off(self, packet: av.Packet) -> bool:
        """Half a packet would cost the whole frames that the decoder's threads still hold."""
        return packet.is_corrupt and (packet.pos or 0) + packet.size >= self._size

    def _note(self, packet: av.Packet) -> None:
        if packet.pos is not None:
            if self._end_of_last is not None and packet.pos - self._end_of_last > self._hole:
                self.last_hole = self.count
            self._end_of_last = packet.pos + packet.size
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            self._reached = max(self._reached, (stamp + (packet.duration or 0)) * float(packet.time_base))

    def missing_end(self, step: float) -> str | None:
        """After the last packet, say how the file falls short of the length that it states."""
        container, stream = self._container, self._stream
        if container.format.name == "asf":
            size = self._stated_size
            return f"the file has {self._size:,} of {size:,} bytes" if self._size < size else None
        if container.format.name == "avi":  # FFmpeg shrinks `duration` to fit what is left
            stated = float(stream.frames * (stream.time_base or 0))
        elif stream.frames and len(index := stream.index_entries):  # MP4 lists every frame's place
            last = index[len(index) - 1]
            whole = last.pos + last.size <= self._size
            return None if whole else f"the file has {self._size:,} of at least {last.pos + last.size:,} bytes"
        elif container.format.name in _TIMED_AS_A_WHOLE or container.format.name.startswith("mov"):
            stated = (container.duration or 0) / av.time_base
        else:
            return None
        return f"the file states {stated:.1f} s" if self._reached < stated - max(_SHORTFALL, 2 * step) else None


def _asf_sizes(path: str) -> tuple[int, float]:
    """Return the stated bytes of a WMV file and of its blocks. FFmpeg drops its length when the size does not match."""
    with open(path, "rb") as file:
        head = file.read(1 << 16)
    with suppress(ValueError, struct.error):
        size, flags, block = struct.unpack_from("<40xQ40xI4xI", head, head.index(_ASF_PROPERTIES))
        return 0 if flags & 1 else size, block  # a broadcast states no size
    return 0, math.inf
