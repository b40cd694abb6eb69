"""The frames of a camera, timed by the clock."""

import time
from collections.abc import Iterator

import cv2

from ...errors import MimicError
from .frames import Frame
from .span import Span


def read_camera(index: int, span: Span) -> Iterator[Frame]:
    camera = cv2.VideoCapture(index)
    try:
        if not camera.isOpened():
            raise MimicError(f"camera {index} cannot be opened")
        began, taken, number = None, None, 0
        while (read := camera.read())[0]:
            began = began or time.monotonic()
            if span.is_over(seconds := time.monotonic() - began):
                return
            if span.takes(seconds, taken):
                taken = seconds
                yield Frame(number, round(seconds, 6), cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
            number += 1
        raise MimicError(f"camera {index} stopped sending frames")
    finally:
        camera.release()
