"""Writing frames as H.264 in MP4, which browsers play."""

from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

_TICK = Fraction(1, 90_000)
_BT709, _UNSTATED, _BT601 = 1, 2, 6  # as FFmpeg numbers them
_HIGH_DEFINITION = 720  # lines


class Colours(NamedTuple):
    matrix: int = _BT709
    primaries: int = _BT709
    transfer: int = _BT709

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """Players differ over large frames that state no matrix, so a copy of those states none either."""
        matrix = _BT709 if frame.format.is_rgb or frame.colorspace == 0 else int(frame.colorspace)
        if matrix == _UNSTATED and min(frame.width, frame.height) < _HIGH_DEFINITION:
            matrix = _BT601
        return cls(matrix, int(frame.color_primaries) or _UNSTATED, int(frame.color_trc) or _UNSTATED)


class VideoWriter:
    """It keeps each frame's time. Frames of another size than the first are scaled to that."""

    def __init__(
        self,
        path: Path,
        width: int,
        height: int,
        rate: float = 25,
        colours: Colours | None = None,
        pixel_shape: Fraction = Fraction(1),
    ) -> None:
        self.container = av.open(str(path.absolute()), "w", "mp4", options={"movflags": "faststart"})
        self._size, self._colours, self._step = (width, height), colours or Colours(), round(1 / rate / _TICK)
        options = {"preset": "veryfast", "crf": "20", "bf": "0"}  # MP4 misstates the length of reordered, uneven frames
        self._stream = self.container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        encoder = self._stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        encoder.time_base, encoder.sample_aspect_ratio, encoder.color_range = _TICK, pixel_shape, ColorRange.MPEG
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = self._colours
        self._converter, self._last_tick = VideoReformatter(), -1

    def write(self, image: np.ndarray, seconds: float) -> None:
        width, height = self._size
        if image.shape[1::-1] != self._size:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        if width % 2 or height % 2:
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        matrix = _BT601 if self._colours.matrix == _UNSTATED else self._colours.matrix  # as it was decoded
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(image, format="rgb24"),
            format="yuv420p",
            dst_colorspace=matrix,
            dst_color_range=ColorRange.MPEG,
        )
        frame.pts = self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        frame.time_base, frame.duration = _TICK, self._step
        self.container.mux(self._stream.encode(frame))

    def close(self) -> None:
        try:
            self.container.mux(self._stream.encode())
        finally:
            self.container.close()
