"""Episodes as an ELAN annotation file (EAF 3.0), with a tier for each person."""

import mimetypes
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ...text import printable
from .totals import VideoTotals

_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
_TYPE = "expression"


def save_elan(video: VideoTotals, path: Path) -> None:
    date = datetime.now(UTC).isoformat(timespec="seconds")
    document = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=date, FORMAT="3.0", VERSION="3.0")
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if os.path.isfile(video.source):
        SubElement(header, "MEDIA_DESCRIPTOR", _media(Path(video.source), path.parent))
    slots = SubElement(document, "TIME_ORDER")

    def slot(seconds: float) -> str:
        name = f"ts{len(slots) + 1}"
        SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(round(1000 * seconds)))
        return name

    for track, person in video.people.items():
        if episodes := [each for each in person.episodes.finished() if each.end - each.start >= 1e-3]:
            tier = SubElement(document, "TIER", TIER_ID=f"person {track}", LINGUISTIC_TYPE_REF=_TYPE)
        for episode in episodes:
            times = {"TIME_SLOT_REF1": slot(episode.start), "TIME_SLOT_REF2": slot(episode.end)}
            note = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", times)
            note.set("ANNOTATION_ID", f"a{len(slots) // 2}")
            SubElement(note, "ANNOTATION_VALUE").text = printable(episode.label)
    slots[:] = sorted(slots, key=lambda each: int(each.attrib["TIME_VALUE"]))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(slots) // 2)
    SubElement(document, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TYPE, TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false")
    indent(document)
    ElementTree(document).write(path, "utf-8", xml_declaration=True)


def _media(video: Path, folder: Path) -> dict[str, str]:
    found = {"MEDIA_URL": video.resolve().as_uri(), "MIME_TYPE": mimetypes.guess_type(video)[0] or "video/*"}
    with suppress(ValueError):  # on another drive
        relative = Path(os.path.relpath(video.resolve(), folder)).as_posix()
        found["RELATIVE_MEDIA_URL"] = f"./{quote(os.fsencode(relative))}"
    return found
