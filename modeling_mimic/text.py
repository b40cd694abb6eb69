"""Writing users' text so that it stays text."""

import re
from typing import Any


def csv_text(value: Any) -> Any:
    """Keep a spreadsheet from running users' text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def from_csv_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and csv_text(cell[1:]) == cell else cell


def printable(text: str) -> str:
    """Keep users' text from steering a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def markdown_table(rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def markdown_text(value: object) -> str:
    """Keep users' text from becoming markup."""
    return re.sub(r"[^\w ,.;()+-]|(?<!\w)_|_(?!\w)", lambda found: f"&#{ord(found[0])};", str(value))


def encodable(name: str) -> str:
    """Spell out the bytes of a file's name that are not UTF-8."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def folder_name(text: str, longest: int = 80) -> str:
    """Make users' text safe as one folder's name, on any system."""
    return re.sub(r"[^\w.=+-]+", "_", encodable(text))[-longest:].strip("._") or "_"
