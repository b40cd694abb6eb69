"""What the user pointed at: files, folders and cameras, as one ordered list."""

import os
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from ..errors import MimicError
from ..files import suffix, walk
from ..images import ImageLike, Photo, is_image, read_photo
from .copies import without_copies

if TYPE_CHECKING:
    from .video.resuming import Done

VIDEO_SUFFIXES = frozenset(
    f".{name}" for name in "mp4 m4v mov avi mkv webm mpg mpeg wmv flv 3gp ts mts m2ts ogv".split()
)


class Input(NamedTuple):
    source: str
    kind: Literal["image", "video", "camera", "error"]
    error: str | None = None
    photo: Photo | None = None  # of an image that was given in memory
    done: "Done | None" = None  # what a stopped run had written of this video


def is_several(inputs: object) -> bool:
    if isinstance(inputs, np.ndarray):
        return inputs.ndim not in (2, 3)  # a stack of images, or an array of paths
    is_one = isinstance(inputs, str | bytes | bytearray | memoryview) or hasattr(inputs, "read")
    return isinstance(inputs, Iterable) and not is_one


def still_images(images: Iterable[ImageLike], bgr: bool) -> Iterator[Input]:
    for index, given in enumerate(images):
        is_path = isinstance(given, str | os.PathLike)
        yield Input(os.fspath(given), "image") if is_path else _in_memory(index, given, bgr)  # type: ignore[arg-type]


def expand(sources: Iterable[ImageLike], bgr: bool = False) -> Iterator[Input]:
    """A folder gives its images and videos, subfolders too, in sorted order. `camera` or `camera:1` is a camera."""
    for index, given in enumerate(sources):
        if not isinstance(given, str | os.PathLike):
            yield _in_memory(index, given, bgr)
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


def _in_memory(index: int, image: ImageLike, bgr: bool) -> Input:
    """Read it at once, since the caller may fill its array anew, or close its file, for the next one."""
    name = f"<image {index}>"
    try:
        photo = read_photo(image, bgr)
        if isinstance(image, np.ndarray) and np.may_share_memory(photo.pixels, image):
            photo = photo._replace(pixels=photo.pixels.copy())
        return Input(name, "image", photo=photo)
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
