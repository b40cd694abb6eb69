"""A picture of a data set: a row of random faces for each class."""

import numpy as np
from PIL import Image, ImageDraw

from .face_set import FaceSet

_CELL, _COLUMNS, _MARGIN, _MOST_CLASSES = 64, 14, 130, 100


def contact_sheet(faces: FaceSet) -> Image.Image:
    classes = faces.classes[:_MOST_CLASSES]
    sheet = Image.new("RGB", (_MARGIN + _COLUMNS * _CELL, len(classes) * _CELL), "white")
    canvas, random = ImageDraw.Draw(sheet), np.random.default_rng(0)
    for row, name in enumerate(classes):
        members = np.flatnonzero(faces.labels == row)
        canvas.text((6, row * _CELL + 16), f"{name[:18]}\n{len(members):,}", "black", font_size=13)
        for column, image in enumerate(faces[random.permutation(members)[:_COLUMNS]].rgb()):
            sheet.paste(Image.fromarray(image).resize((_CELL, _CELL)), (_MARGIN + column * _CELL, row * _CELL))
    return sheet
