"""One colour for each class, the same in boxes, timelines and reports."""

from collections.abc import Sequence

from ..labels import EXPRESSIONS

COLOURS = ("#56b4e9", "#f0e442", "#e69f00", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#999999")  # Okabe and Ito's
UNREADABLE = "#ffffff"
_OF_EXPRESSION = dict(zip(EXPRESSIONS, (COLOURS[index] for index in (7, 1, 2, 3, 4, 5, 6, 0)), strict=True))
_MORE = ("#882255", "#44aa99", "#999933", "#332288", "#ddcc77", "#aa4499", "#117733", "#cc6677")  # Paul Tol's


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """An expression has its own colour in every model. Other classes take those that are left, in turn."""
    taken = {_OF_EXPRESSION.get(name) for name in classes}
    free = [colour for colour in (*COLOURS, *_MORE) if colour not in taken]
    others = {name: free[i % len(free)] for i, name in enumerate(n for n in classes if n not in _OF_EXPRESSION)}
    return {name: _OF_EXPRESSION.get(name) or others[name] for name in classes}


def ink_on(colour: str) -> str:
    """Return black or white, whichever reads better on a colour."""
    red, green, blue = bytes.fromhex(colour[1:])
    return "black" if 0.299 * red + 0.587 * green + 0.114 * blue > 110 else "white"
