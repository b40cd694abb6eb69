"""What file names say: the known data sets' own, and the user's pattern."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...errors import MimicError
from ..listing import split_named
from ..meaning import person_in

_CODES = {"an": "anger", "di": "disgust", "ha": "happiness", "ne": "neutral", "sa": "sadness", "su": "surprise"}
_FORMS = {
    "fer2013": r"(Training|PublicTest|PrivateTest)_\d+\.",
    "ferplus": r"fer\d{7}\.",
    "rafdb": r"(train|test)_\d+_aligned\.",
    "ckplus": r"(?P<subject>S\d{3})_\d{3}_\d{8}\.",
    "kdef": r"[AB](?P<subject>[FM]\d\d)(?P<label>AF|AN|DI|HA|NE|SA|SU)(FL|HL|S|HR|FR)\.",
    "jaffe": r"(?P<subject>[A-Z]{2})[.-](?P<label>AN|DI|FE|HA|NE|SA|SU)\d\.\d+\.",
}
FORMS = {dataset: re.compile(form, re.IGNORECASE) for dataset, form in _FORMS.items()}
CODES: Mapping[str, Mapping[str, str]] = {"kdef": _CODES | {"af": "fear"}, "jaffe": _CODES | {"fe": "fear"}}
# FER+'s file numbers tell the official split where a repack has merged the two test splits.
_FIRST_PUBLIC_TEST, _FIRST_PRIVATE_TEST = 28638, 32220
_FIELD = re.compile(r"(\{\w*(?::\d+)?\}|[*?])")


class Named(NamedTuple):
    label: str | None = None
    subject: str = ""
    split: str | None = None


def dataset_named_like(names: Sequence[str]) -> str | None:
    probes = [name for name in names[:: max(len(names) // 200, 1)] if not is_augmented(name)]
    return next(
        (name for name, form in FORMS.items() if 2 * sum(map(bool, map(form.match, probes))) > len(probes)), None
    )


def is_augmented(file_name: str) -> bool:
    return file_name.lower().startswith("augmented_")


def official_split(file_name: str) -> str | None:
    if usage := FORMS["fer2013"].match(file_name):
        return split_named(usage[1])
    if FORMS["ferplus"].match(file_name):
        number = int(file_name[3:10])
        return "train" if number < _FIRST_PUBLIC_TEST else "validation" if number < _FIRST_PRIVATE_TEST else "test"
    return None


def compiled(pattern: str) -> re.Pattern[str]:
    """`{label}`, `{subject}` and `{split}` take text, `{subject:2}` two characters; `*` and `?` are wild."""
    parts = []
    for index, part in enumerate(_FIELD.split(pattern)):
        field, _, length = part.strip("{}").partition(":")
        if index % 2 == 0 or part in ("*", "?"):
            parts.append({"*": ".*?", "?": "."}[part] if index % 2 else re.escape(part))
        elif field in Named._fields and f"<{field}>" not in "".join(parts):
            parts.append(f"(?P<{field}>{f'.{{{length}}}' if length else '.+?'})")
        else:
            raise MimicError(f"--pattern may hold {{label}}, {{subject}} and {{split}} once each, not {part}")
    return re.compile("".join(parts), re.IGNORECASE)


def read_name(file_name: str, dataset: str | None, pattern: re.Pattern[str] | None) -> Named | None:
    """Return None for a name that the user's pattern does not fit."""
    if pattern:
        found = pattern.fullmatch(os.path.splitext(file_name)[0]) or pattern.fullmatch(file_name)
        return found and Named(**found.groupdict())
    if dataset and dataset in CODES and (found := FORMS[dataset].match(file_name)):
        return Named(CODES[dataset][found["label"].lower()], found["subject"])
    return Named(subject=person_in(file_name))
