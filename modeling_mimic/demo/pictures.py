"""Pictures that travel inside the page's JSON."""

import base64
import io

import numpy as np
from PIL import Image

from ..faces.crop import shrink

_LONGEST_SIDE = 2400  # enough to cut a small face's crop from


def as_address(pixels: np.ndarray) -> str:
    Image.fromarray(shrink(pixels, _LONGEST_SIDE)).save(jpeg := io.BytesIO(), "JPEG", quality=90)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
