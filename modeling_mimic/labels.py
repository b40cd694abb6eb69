"""The one vocabulary of expressions. Data sets and models meet by name, never by number."""

import unicodedata
from collections.abc import Iterable

EXPRESSIONS = ("neutral", "happiness", "surprise", "sadness", "anger", "disgust", "fear", "contempt")

_ALIASES = {
    "happy": "happiness",
    "surprised": "surprise",
    "suprise": "surprise",
    "sad": "sadness",
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "contemptuous": "contempt",
}


def canonical(name: str) -> str:
    """Return our spelling of an expression; any other class keeps its own name."""
    name = unicodedata.normalize("NFC", name.strip())  # macOS stores accents as separate characters
    folded = name.casefold()
    return folded if folded in EXPRESSIONS else _ALIASES.get(folded, name)


def match_key(name: str) -> str:
    """Two names mean one class when their keys are equal."""
    return canonical(name).casefold()


def ordered(names: Iterable[str]) -> list[str]:
    """List the distinct classes: expressions in the vocabulary's order, then the others alphabetically."""
    spellings = {match_key(name): canonical(name) for name in sorted(set(names), reverse=True)}
    others = sorted(spellings.keys() - set(EXPRESSIONS))
    return [spellings[key] for key in (*EXPRESSIONS, *others) if key in spellings]


def positions(names: Iterable[str], among: Iterable[str]) -> list[int]:
    """Return where each name stands in `among`, or -1."""
    index = {match_key(name): position for position, name in enumerate(among)}
    return [index.get(match_key(name), -1) for name in names]
