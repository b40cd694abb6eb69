"""Telling our own model card from a README that someone wrote or changed, which is never replaced."""

import hashlib

README, OTHER_CARD = "README.md", "model-card.md"


def seal_of(card: bytes) -> str:
    digest = hashlib.sha256(card).hexdigest()[:16]
    return f"<!-- Written by mimic-fer, which replaces it only while it is unchanged: {digest} -->\n"


def is_our_card(content: bytes) -> bool:
    card, opening, rest = content.replace(b"\r\n", b"\n").rpartition(b"<!--")
    return (opening + rest).strip() == seal_of(card).strip().encode()
