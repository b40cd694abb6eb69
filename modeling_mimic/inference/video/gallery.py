"""The heads of one video's people, by which they are known again. They are kept in memory only."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .appearance import Look

# The difference below which two heads are one person's. The more people, the likelier a look-alike among them.
_SAME_AS_THE_ONLY, _FOR_TWICE_AS_MANY, _SAME_AMONG_MANY = 0.435, 0.007, 0.4
MOST_VIEWS = 10  # of each person
MOST_PEOPLE = 1000
_NEW_VIEW = 0.28
_CANDIDATES = 24  # views that are compared in full


class _View(NamedTuple):
    head: np.ndarray
    outline: np.ndarray
    time: float


class Gallery:
    def __init__(self) -> None:
        self._views: dict[int, list[_View]] = {}  # whoever was shown longest ago comes first

    def __iter__(self) -> Iterator[int]:
        return iter(self._views)

    def show(self, person: int, head: np.ndarray, look: Look, time: float) -> None:
        """Keep a head that adds to what is known of a person. The first one is always kept."""
        views = self._views[person] = self._views.pop(person, [])
        if all(look.difference(Look(view.head)) > _NEW_VIEW for view in _nearest(views, look, 1)):
            views.append(_View(head.copy(), look.outline, time))
            del views[1 : 1 - MOST_VIEWS]
        if len(self._views) > MOST_PEOPLE:
            del self._views[next(iter(self._views))]

    def recognise(self, look: Look, may_be: Callable[[int], bool]) -> int | None:
        """Return the person who looks most like this, unless that is in doubt or `may_be` rules them out."""
        owners = {id(view): person for person, views in self._views.items() if may_be(person) for view in views}
        views = [view for views in self._views.values() for view in views if id(view) in owners]
        fits = [(look.difference(Look(view.head)), owners[id(view)]) for view in _nearest(views, look, _CANDIDATES)]
        same = _SAME_AS_THE_ONLY - _FOR_TWICE_AS_MANY * math.log2(len(set(owners.values())) or 1)
        return min(fits)[1] if fits and min(fits)[0] < max(same, _SAME_AMONG_MANY) else None

    def merge(self, person: int, into: int) -> None:
        for view in self._views.pop(person, []):
            self.show(into, view.head, Look(view.head), view.time)

    def forget(self, person: int, after: float) -> None:
        if person in self._views:
            self._views[person] = [view for view in self._views[person] if view.time <= after]


def _nearest(views: list[_View], look: Look, count: int) -> list[_View]:
    if len(views) <= count:
        return views
    apart = np.abs(np.array([view.outline for view in views]) - look.outline).sum(axis=1)
    return [views[index] for index in np.argpartition(apart, count)[:count]]
