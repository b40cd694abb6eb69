"""Write the figures in `results/` into the README and the docs, between `<!-- table:NAME -->` markers."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from modeling_mimic.text import markdown_table

from .tables import Cells
from .tables.accuracy import (
    accuracy,
    headline_outside,
    lift,
    outside,
    outside_recall,
    pasted_faces,
    people,
    pretraining,
    unreadable,
)
from .tables.papers import beside_baseline, beside_paper, ckplus_folds, study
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
            ckplus_folds,
        )
    },
    **{f"study-{name}": partial(study, name) for name in ("mscl", "multi-granularity", "pooled-norm", "lbp-cnn")},
    "headline-accuracy": lambda: [[row[column] for column in (0, 1, 4, 7, 8)] for row in accuracy()[:6]],
    "headline-outside": headline_outside,
    "headline-speed": partial(inference, ("photo", "video", "group_video", "cold_start")),
    "paper-mimic": partial(beside_paper, "mimic-base", {"ferplus": "91.24% (ViT-L)", "rafdb": "91.26% (ViT-L)"}),
    "paper-lbp-cnn": partial(beside_baseline, "lbp-cnn", "Grey pixels, no LBP", ("71.4%", "-", "a gain, on CK+")),
    "paper-multi-granularity": partial(
        beside_baseline,
        "multi-granularity",
        "Mini-Xception, no detail or regions",
        ("-", "-", "+0.6 for detail, +1.13 for regions"),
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
