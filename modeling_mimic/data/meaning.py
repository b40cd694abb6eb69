"""Telling splits and subjects by the words that people use for them."""

import re
from functools import lru_cache

import numpy as np

from ..text import encodable

_SPLIT_WORDS = {
    "train": "train training trainset trainingset traindata trainingdata learn",
    "validation": "validation valid validate validating val dev development valset validationset devset publictest",
    "test": "test tests testing testset testdata eval evaluation holdout heldout privatetest",
}
_SPLIT_OF = {word: split for split, words in _SPLIT_WORDS.items() for word in words.split()}
_FILLERS = frozenset("data dataset set split part image images img imgs face faces photos files folder dir fer".split())
_PERSON = r"(?:subject|subj|sub|person|participant|actor|identity|individual|volunteer|patient|user|id|s|p)"
_NUMBERED_PERSON = re.compile(rf"{_PERSON}[-_ .]?\d+|(?:subject|person|participant)[-_ ].+", re.IGNORECASE)
_PERSON_IN_NAME = re.compile(rf"({_PERSON}[-_]?\d+)[-_ .](?=.*\.)", re.IGNORECASE)


def words(name: str) -> list[str]:
    """Split at punctuation, digits and inner capitals."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    joined = re.sub(r"\b(public|private|held|hold)[\W_]*(test|out)", r"\1\2", spaced.replace("_", " "))
    return re.findall(r"[^\W\d_]+", joined)


@lru_cache(maxsize=4096)
def splits_mentioned(name: str) -> frozenset[str]:
    found = {_SPLIT_OF[word] for word in words(name) if word in _SPLIT_OF}
    return frozenset(found | ({"train", "validation"} if "trainval" in words(name) else set()))


@lru_cache(maxsize=4096)
def split_meant(name: str) -> str | None:
    """Return the split of a name that says nothing else, such as `Train_Data`, `val2017` or `held-out`."""
    mentioned, rest = splits_mentioned(name), set(words(name)) - _SPLIT_OF.keys() - _FILLERS
    return min(mentioned) if len(mentioned) == 1 and not rest else None


def names_a_person(folder: str) -> bool:
    return bool(_NUMBERED_PERSON.fullmatch(folder))


def person_in(file_name: str) -> str:
    """Return the `S005` of `S005_001_00000011.png`, or nothing."""
    return found[1] if (found := _PERSON_IN_NAME.match(file_name)) else ""


def spelt_alike(subjects: np.ndarray) -> np.ndarray:
    """Give each subject one of its spellings."""
    written, rows = np.unique(subjects, return_inverse=True)
    chosen: dict[str, str] = {}
    return np.array([chosen.setdefault(subject_key(name), encodable(name)) for name in written.tolist()])[rows]


def subject_key(written: str) -> str:
    """A spreadsheet turns 007 into 7 or 7.0, and people write S-01 beside s01."""
    plain = re.sub(r"[.,]0+$", "", written.strip().casefold())
    return re.sub(r"(?<!\d)0+(?=\d)|(?<=[^\W\d])[-_ .]+(?=\d)", "", plain)
