"""Boxes and labels on a picture."""

import functools

from PIL import Image, ImageDraw, ImageFont

from ..images import Photo
from .palette import UNREADABLE, class_colours, ink_on
from .results import Face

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
        canvas.rectangle((x, y, x + width, y + height), outline=colour, width=max(size // 6, 2))
        canvas.rectangle((left, top, left + text_width + 4, top + size + 4), fill=colour)
        canvas.text((left + 2, top), text, ink_on(colour), _font(size))
    return picture


def _colour(face: Face) -> str:
    return class_colours(list(face.scores))[face.label] if face.label and face.scores else UNREADABLE
