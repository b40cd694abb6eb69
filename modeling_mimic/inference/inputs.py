"""What the user pointed at: files, folders and cameras, as one ordered list."""

import os
import re
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Literal, NamedTuple

from ..files import suffix, walk
from ..images import is_image

VIDEO_SUFFIXES = frozenset(
    f".{name}" for name in "mp4 m4v mov avi mkv webm mpg mpeg wmv flv 3gp ts mts m2ts ogv".split()
)


class Input(NamedTuple):
    source: str
    kind: Literal["image", "video", "camera", "error"]
    error: str | None = None


def expand(sources: Iterable[str | os.PathLike[str]]) -> list[Input]:
    """A folder gives its images and videos, subfolders too, in sorted order. `camera` or `camera:1` is a camera."""
    inputs = []
    for source in (os.fspath(source) for source in sources):
        if re.fullmatch(r"camera(:\d+)?", source) and not os.path.exists(source):
            inputs.append(Input(source, "camera"))
        elif source == "sample" and not os.path.exists(source):
            inputs.append(_file(sample_photo()))
        elif os.path.isdir(source):
            inputs += _in_folder(source)
        else:
            inputs.append(_file(source))
    return inputs


def sample_photo() -> str:
    """Return the portrait of Grace Hopper that Matplotlib ships."""
    package = find_spec("matplotlib")  # importing it would double the start-up time
    return os.path.join(
        os.path.dirname((package and package.origin) or ""), "mpl-data", "sample_data", "grace_hopper.jpg"
    )


def _file(path: str) -> Input:
    return Input(path, "video" if suffix(path) in VIDEO_SUFFIXES else "image")


def _in_folder(folder: str) -> list[Input]:
    try:
        found = [_file(file) for file in walk(folder) if is_image(file) or suffix(file) in VIDEO_SUFFIXES]
    except OSError as error:
        return [Input(folder, "error", f"cannot list {error.filename}: {error.strerror}")]
    return found or [Input(folder, "error", "the folder holds no images or videos")]
