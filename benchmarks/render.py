"""Write the figures in `results/` into the README and the docs, between `<!-- table:NAME -->` markers."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from modeling_mimic.text import markdown_table

from .tables import Cells
from .tables.accuracy import (
    accuracy,
    beside_paper,
    headline_outside,
    lift,
    outside,
    outside_recall,
    pasted_faces,
    people,
    pretraining,
    study,
    unreadable,
)
from .tables.speed import an_hour, applications, cores, inference, interfaces, lbp, scaling, service, targets, training

ROOT = Path(__file__).parents[1]


TABLES: dict[str, Callable[[], Cells]] = {
    **{
        table.__name__: table
        for table in (
            accuracy,
            outside,
            outside_recall,
            lift,
            inference,
            pasted_faces,
            unreadable,
            training,
            targets,
            interfaces,
            scaling,
            lbp,
            pretraining,
            people,
            cores,
            an_hour,
            applications,
            service,
        )
    },
    **{f"study-{name}": partial(study, name) for name in ("mscl", "multi-granularity", "lbp-cnn")},
    "headline-accuracy": lambda: [[row[column] for column in (0, 1, 4, 7, 8)] for row in accuracy()[:6]],
    "headline-outside": headline_outside,
    "headline-speed": partial(inference, ("photo", "video", "group_video", "cold_start")),
    "paper-mimic": partial(beside_paper, "mimic-base", {"ferplus": "91.24% (ViT-L)", "rafdb": "91.26% (ViT-L)"}),
    "paper-lbp-cnn": partial(beside_paper, "lbp-cnn", {"fer2013": "71.4%", "ckplus": "97.2%"}),
    "paper-multi-granularity": partial(
        beside_paper,
        "multi-granularity",
        {"fer2013": "+0.6 points for detail, +1.13 for regions", "ckplus": "+0.5 and +1.22"},
    ),
}


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def rendered(text: str) -> str:
    def fill(found: re.Match[str]) -> str:
        return f"<!-- table:{found[1]} -->\n{markdown_table(TABLES[found[1]]())}\n<!-- /table -->"

    return re.sub(r"<!-- table:(\S+) -->.*?<!-- /table -->", fill, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in pages():
        page.write_text(rendered(page.read_text(encoding="utf-8")), encoding="utf-8")
