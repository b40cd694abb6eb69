"""Boxes and labels on a picture."""

import functools

from PIL import Image, ImageDraw, ImageFont

from ..images import Photo
from .results import Face

COLOURS = ("#56b4e9", "#f0e442", "#e69f00", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#999999")  # Okabe and Ito's

_UNREADABLE = "white"
_font = functools.lru_cache(maxsize=8)(ImageFont.load_default)


def draw_faces(photo: Photo, faces: list[Face]) -> Image.Image:
    picture = Image.fromarray(photo.pixels)
    canvas, size = ImageDraw.Draw(picture), max(max(picture.size) // 48, 11)
    for face in sorted(faces, key=lambda face: face.label is not None):  # no reason may cover a label
        x, y, width, height = (value / photo.reduction for value in face.box)
        colour = _colour(face)
        text = " ".join(filter(None, [f"#{face.track}" if face.track else "", *face.reading()]))
        text_width = canvas.textlength(" ".join(text.splitlines()), _font(size))
        left, top = max(min(x, picture.width - text_width - 4), 0), max(y - size - 4, 0)
        canvas.rectangle((x, y, x + width, y + height), outline=colour, width=max(size // 6, 1))
        canvas.rectangle((left, top, left + text_width + 4, top + size + 4), fill=colour)
        canvas.text((left + 2, top), text, "black", _font(size))
    return picture


def _colour(face: Face) -> str:
    if face.label is None or face.scores is None:
        return _UNREADABLE
    return COLOURS[(list(face.scores).index(face.label) if face.track is None else face.track - 1) % len(COLOURS)]
