"""Frames of videos and cameras, upright and with their true times; and writing them back."""

import re
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from ...errors import MimicError
from ...images import MAX_PIXELS

_LOCAL_ONLY = {"protocol_whitelist": "file"}  # a playlist named .mp4 must not reach the network
_TICK = Fraction(1, 90_000)


def read_video(path: str) -> Iterator[tuple[np.ndarray, float]]:
    """Yield RGB frames with seconds from the first. A file that ends early raises after its last good frame."""
    try:
        with av.open(str(Path(path).absolute()), options=_LOCAL_ONLY) as container:
            if not container.streams.video:
                raise MimicError("the file has no video stream")
            yield from _frames(container, container.streams.video[0])
    except av.FFmpegError as error:
        raise MimicError(f"cannot read the video: {error.strerror}") from error


def _frames(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[tuple[np.ndarray, float]]:
    if stream.width * stream.height > MAX_PIXELS:
        raise MimicError(f"the frames are over the limit of {MAX_PIXELS:,} pixels")
    converter = av.video.reformatter.VideoReformatter()  # a frame's own would be set up anew each time
    step = 1 / float(stream.guessed_rate or 25)
    start, seconds, frames, packets = None, 0.0, 0, 0
    for packet in container.demux(stream):
        packets += packet.size > 0
        for frame in packet.decode():
            stamp = frames * step if frame.time is None else frame.time  # raw streams have no times
            start = stamp if start is None else start
            seconds, frames = stamp - start, frames + 1
            image = converter.reformat(frame, format="rgb24").to_ndarray()
            turns = round(frame.rotation / 90) % 4
            yield np.ascontiguousarray(np.rot90(image, turns) if turns else image), seconds
    if not frames:
        raise MimicError("the video has no frames")
    if (stated := _stated_seconds(stream)) and seconds < stated - max(1, 2 * step) and packets != stream.frames:
        raise MimicError(f"the video is cut short: it ends at {seconds:.1f} of {stated:.1f} seconds")


def _stated_seconds(stream: av.VideoStream) -> float | None:
    if stream.frames and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if tag := re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", "")):  # Matroska
        return (
            3600 * int(tag[1])
            + 60 * int(tag[2])
            + float(tag[3])
            - float((stream.start_time or 0) * (stream.time_base or 0))
        )
    return None


def read_camera(index: int) -> Iterator[tuple[np.ndarray, float]]:
    camera, start = cv2.VideoCapture(index), time.monotonic()
    try:
        if not camera.isOpened():
            raise MimicError(f"camera {index} cannot be opened")
        while (read := camera.read())[0]:
            yield cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), time.monotonic() - start
        raise MimicError(f"camera {index} stopped sending frames")
    finally:
        camera.release()


class VideoWriter:
    """H.264 that keeps each frame's time."""

    def __init__(self, path: Path, width: int, height: int) -> None:
        self._container = av.open(str(path.absolute()), "w")
        self._stream = self._container.add_stream("libx264", options={"preset": "veryfast", "crf": "20"})
        self._stream.width, self._stream.height = width + width % 2, height + height % 2
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = _TICK
        self._last_tick = -1

    def write(self, image: np.ndarray, seconds: float) -> None:
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        frame.pts = self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        frame.time_base = _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()
