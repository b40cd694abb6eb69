"""What the user pointed at: files, folders and cameras, as one ordered list."""

import os
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Literal, NamedTuple

import numpy as np

from ..errors import MimicError
from ..files import suffix, walk
from ..images import ImageLike, Photo, is_image, read_photo
from .copies import without_copies

VIDEO_SUFFIXES = frozenset(
    f".{name}" for name in "mp4 m4v mov avi mkv webm mpg mpeg wmv flv 3gp ts mts m2ts ogv".split()
)


class Input(NamedTuple):
    source: str
    kind: Literal["image", "video", "camera", "error"]
    error: str | None = None
    photo: Photo | None = None  # of an image that was given in memory


def expand(sources: Iterable[ImageLike]) -> Iterator[Input]:
    """A folder gives its images and videos, subfolders too, in sorted order. `camera` or `camera:1` is a camera."""
    for index, given in enumerate(sources):
        if not isinstance(given, str | os.PathLike):
            yield _in_memory(f"<image {index}>", given)
        elif os.path.isdir(source := os.fspath(given)):
            yield from _in_folder(source)
        elif re.fullmatch(r"camera(:\d+)?", source) and not os.path.exists(source):
            yield Input(source, "camera")
        else:
            yield _file(sample_photo() if source == "sample" and not os.path.exists(source) else source)


def sample_photo() -> str:
    """Return the portrait of Grace Hopper that Matplotlib ships."""
    package = find_spec("matplotlib")  # importing it would double the start-up time
    return os.path.join(
        os.path.dirname((package and package.origin) or ""), "mpl-data", "sample_data", "grace_hopper.jpg"
    )


def _in_memory(name: str, image: ImageLike) -> Input:
    """Read it at once, since the caller may fill its array anew, or close its file, for the next one."""
    try:
        return Input(name, "image", photo=read_photo(image.copy() if isinstance(image, np.ndarray) else image))
    except MimicError as error:
        return Input(name, "error", str(error))


def _file(path: str) -> Input:
    return Input(path, "video" if suffix(path) in VIDEO_SUFFIXES else "image")


def _in_folder(folder: str) -> list[Input]:
    try:
        files = [file for file in walk(folder) if is_image(file) or suffix(file) in VIDEO_SUFFIXES]
        found = [_file(file) for file in without_copies(files) or files]  # a folder of copies alone was meant
    except OSError as error:
        return [Input(folder, "error", f"cannot list {error.filename}: {error.strerror}")]
    return found or [Input(folder, "error", "the folder holds no images or videos")]
