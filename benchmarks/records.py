"""The results files, and timing."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from modeling_mimic.files import read_json, write_json

RESULTS = Path(__file__).parent / "results"


def load(name: str) -> dict[str, Any]:
    file = RESULTS / f"{name}.json"
    return read_json(file) if file.exists() else {}


def record(name: str, keys: list[str], figures: dict[str, Any]) -> None:
    """Add figures under nested keys of a results file, keeping what other commands wrote there."""
    content = section = load(name)
    for key in keys:
        section = section.setdefault(key, {})
    section.update(figures)
    write_json(RESULTS / f"{name}.json", content)
    print(name, *keys, {key: value for key, value in figures.items() if len(str(value)) < 400})


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """Time `work` after one call to warm up."""
    work()
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)
