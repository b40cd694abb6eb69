"""The one decoder: a path, bytes, an open file, a PIL image or an array becomes upright RGB uint8."""

import io
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import BinaryIO, NamedTuple, TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .errors import MimicError, first_line
from .files import suffix

ImageLike: TypeAlias = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray

IMAGE_SUFFIXES = frozenset(
    f".{name}" for name in "jpg jpeg jpe jfif png bmp gif tif tiff webp avif heic heif pgm ppm pbm pnm".split()
)
MAX_PIXELS = 250_000_000  # the largest phone sensors have 200 million
_MOST_BYTES = 8 * MAX_PIXELS  # four channels of 16 bits, uncompressed
LUMA = (0.299, 0.587, 0.114)
_ENOUGH_SIDE = 4000  # pixels; the smallest face that the search finds still has 40 of them
_ORIENTATION = 0x0112  # the EXIF tag
_ONE_HUGE_AT_A_TIME = threading.Lock()
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")

# Pillow's own guard would refuse real photos. It raises at twice this value, and `open_image` enforces ours.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def is_image(path: str) -> bool:
    return suffix(path) in IMAGE_SUFFIXES


def read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > _MOST_BYTES:
                raise MimicError(f"the file is over the limit of {_MOST_BYTES:,} bytes")
            return file.read()
    except OSError as error:
        raise MimicError(error.strerror or first_line(error)) from error


def open_image(source: str | os.PathLike[str] | bytes) -> Image.Image:
    """Read an image's header only."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            head = file.read(40)
        if not head:
            raise MimicError("the file is empty")
        if head.startswith(b"version https://git-lfs"):
            raise MimicError("the file is a Git LFS pointer, not an image; run `git lfs pull`")
        # The likeliest first, since Pillow imports all of its formats on meeting one that it has not loaded.
        formats = sorted(_FORMATS, key=lambda name: isinstance(source, bytes) or suffix(source) != f".{name.lower()}")
        if head[4:8] == b"ftyp" and head[8:11] != b"avi":
            import pillow_heif

            pillow_heif.register_heif_opener()
            formats = ["HEIF", "AVIF"]
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=formats)
    except UnidentifiedImageError as error:
        raise MimicError("the file is not an image in a known format") from error
    except Image.DecompressionBombError as error:
        raise MimicError(f"the image is over the limit of {MAX_PIXELS:,} pixels") from error
    except OSError as error:
        raise MimicError(error.strerror or first_line(error)) from error
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise MimicError(f"the image ({image.width}x{image.height}) is over the limit of {MAX_PIXELS:,} pixels")
    return image


class Photo(NamedTuple):
    pixels: np.ndarray  # upright RGB uint8
    reduction: int  # the full-size image's pixels along one of these
    size: tuple[int, int]  # the full width and height


def decode(source: ImageLike) -> np.ndarray:
    """Return [height, width, 3] uint8, turned as the EXIF data says. An animation gives its first frame."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    with _opened(source) as image:
        return _from_pillow(image)


def decode_square(source: ImageLike, side: int) -> np.ndarray:
    """Decode and resize. A plain file is resized before it becomes an array, and a grey one before it becomes RGB."""
    if isinstance(source, np.ndarray):
        return resize(decode(source), side, side)
    with _opened(source) as image:
        with _naming_damage():
            if image.mode in ("RGB", "L") and image.getexif().get(_ORIENTATION, 1) == 1:
                image.load()
                return _from_array(np.asarray(image.resize((side, side), Image.Resampling.BILINEAR)))
        return resize(_from_pillow(image), side, side)


def read_photo(source: ImageLike | Photo, bgr: bool = False) -> Photo:
    """Decode as a viewer shows it, with white where it is transparent, and no larger than finding faces needs.

    `bgr` is the order of an array's colours.
    """
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        pixels = _on_white(_from_array(source, keep_alpha=True))
        return whole_photo(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if bgr else pixels)
    with _opened(source) as image:
        width, height = image.size
        reduction = 2 ** max((max(image.size) // _ENOUGH_SIDE).bit_length() - 1, 0)
        if reduction == 1 or min(image.size) < _ENOUGH_SIDE // 4:
            return whole_photo(_on_white(_from_pillow(image, keep_alpha=True)))
        if image is not source:
            image.draft(None, (width // reduction, height // reduction))  # a JPEG is then never whole in memory
        with _ONE_HUGE_AT_A_TIME:
            pixels = _on_white(_from_pillow(image, True, reduction // round(width / image.width)))
            on_its_side = image.getexif().get(_ORIENTATION, 1) > 4
            if image is not source:
                image.close()
        return Photo(pixels, reduction, (height, width) if on_its_side else (width, height))


def whole_photo(pixels: np.ndarray) -> Photo:
    return Photo(pixels, 1, (pixels.shape[1], pixels.shape[0]))


def _opened(source: ImageLike) -> AbstractContextManager[Image.Image]:
    if isinstance(source, Image.Image):
        return nullcontext(source)
    if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        if isinstance(source, io.IOBase) and source.seekable():
            source.seek(0)  # a buffer that was just written to stands at its end
        source = source.read()
    if isinstance(source, bytearray | memoryview):
        source = bytes(source)
    if not isinstance(source, str | os.PathLike | bytes):
        raise MimicError(f"expected a path, bytes, a binary file, a PIL image or an array, not {type(source).__name__}")
    return open_image(source)


def _on_white(pixels: np.ndarray) -> np.ndarray:
    if pixels.shape[2] == 3:
        return pixels
    layer, picture = Image.fromarray(pixels), Image.new("RGB", pixels.shape[1::-1], "white")
    picture.paste(layer, mask=layer)
    return np.asarray(picture)


def resize(image: np.ndarray, width: int, height: int, resample: int = Image.Resampling.BILINEAR) -> np.ndarray:
    """Resize with antialiasing, as the stock image processors do."""
    if image.shape[:2] == (height, width):
        return image
    return np.asarray(Image.fromarray(image).resize((width, height), resample))


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise MimicError(f"the image is damaged: {first_line(error)}") from error


def _from_pillow(image: Image.Image, keep_alpha: bool = False, reduction: int = 1) -> np.ndarray:
    with _naming_damage():
        image.load()
        if reduction > 1:
            image = _reduced(image, reduction)
        if image.getexif().get(_ORIENTATION, 1) != 1:
            image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        return _from_array(np.asarray(image))
    if image.mode.startswith("I"):  # Pillow would clip 16-bit values to white
        return _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    if image.has_transparency_data:
        return _from_array(np.asarray(image.convert("RGBA")), keep_alpha)
    return _from_array(np.asarray(image if image.mode == "RGB" else image.convert("RGB")))


def _reduced(image: Image.Image, reduction: int) -> Image.Image:
    """Average where that needs no second full-size copy, and keep every so-manyth pixel elsewhere."""
    if image.mode in ("RGB", "L", "CMYK") and not image.has_transparency_data:
        return image.reduce(reduction)
    return image.resize((image.width // reduction, image.height // reduction), Image.Resampling.NEAREST)


def _from_array(array: np.ndarray, keep_alpha: bool = False) -> np.ndarray:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or not array.size:
        raise MimicError(f"expected an array of height x width x 1, 3 or 4 channels, not {array.shape}")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise MimicError(f"the image is over the limit of {MAX_PIXELS:,} pixels")
    if array.dtype == np.uint16:
        # Cameras store 8 to 16 bits in these; the brightest value tells how many.
        array = (array >> max(int(array.max()).bit_length() - 8, 0)).astype(np.uint8)
    elif array.dtype != np.uint8:
        top = 1 if array.dtype.kind == "f" else 255
        if array.dtype.kind not in "fiu" or not 0 <= array.min() <= array.max() <= top:
            raise MimicError(f"a {array.dtype} image must lie in 0..{top}; convert it to uint8")
        array = np.rint(array * (255 / top)).astype(np.uint8)
    return np.ascontiguousarray(
        array.repeat(3, axis=2) if array.shape[2] == 1 else array[..., : 4 if keep_alpha else 3]
    )
