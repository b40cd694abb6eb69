"""A study: one recipe run for each variant, seed and fold, summarised as a table of means and spreads."""

import csv
import json
import logging
import statistics
from collections.abc import Sequence
from itertools import count, product
from pathlib import Path
from typing import Any

from ...artifacts.record import FORMAT, RunRecord, load_record
from ...data.reading import Reading
from ...errors import MimicError
from ...files import read_json, staged, write_json
from ...text import csv_text, folder_name, markdown_table
from ..machine.ranks import join_ranks
from .folder import RESULTS_FILE, format_of
from .recipe import load_recipe, parse_yaml
from .run import PreparedRun, prepare_run, run_prepared

STUDY_FORMAT = 1
STUDIES = Path(__file__).parents[1] / "studies"
_METRICS = ("accuracy", "mean_recall")
logger = logging.getLogger(__name__)

Variants = dict[str, list[str]]  # a row's name, and its overrides


def read_variants(study: str | None, grid: Sequence[str]) -> Variants:
    """Cross a study file's named variants with axes such as `objective.temperature=0.05,0.1`."""
    named: Any = {"": []}
    if study:
        shipped = sorted(path.stem for path in STUDIES.glob("*.yaml"))
        file = STUDIES / f"{study}.yaml" if study in shipped else Path(study)
        if not file.is_file():
            raise MimicError(f"study {study} is neither a file nor one of {', '.join(shipped)}")
        named = parse_yaml(file.read_bytes(), study)
        if not isinstance(named, dict) or not all(isinstance(overrides, list) for overrides in named.values()):
            raise MimicError(f"study {study} must map each variant's name to a list of overrides")
    axes = []
    for axis in grid:
        key, _, values = axis.partition("=")
        if not (parsed := parse_yaml(f"[{values}]", axis)):
            raise MimicError(f"write a grid axis as section.key=value,value, not {axis!r}")
        axes.append([f"{key}={value if isinstance(value, str) else json.dumps(value)}" for value in parsed])
    return {
        " ".join([str(name), *point]).strip() or "the recipe": [*map(str, overrides), *point]
        for (name, overrides), point in product(named.items(), product(*axes))
    }


def run_study(
    recipe: str,
    overrides: Sequence[str],
    variants: Variants,
    data: Sequence[str],
    output: Path,
    datasets: Sequence[str] = (),
    seeds: Sequence[int] = (0,),
    folds: int | None = None,
    test: bool = False,
    reading: Reading | None = None,
) -> str:
    """Return the table. Runs that are finished are read, not repeated. Test scores need folds or `test`."""
    _require_own(output)
    repeats = {
        f"seed-{seed}" + f"-fold-{fold}" * bool(folds): [
            f"training.seed={seed}",
            *[f"data.folds={folds}", f"data.fold={fold}"] * bool(folds),
        ]
        for seed, fold in product(seeds, range(folds or 1))
    }
    began_in = min(map(format_of, output.glob("runs/*")), default=FORMAT)  # a study's runs must be comparable
    # Every recipe is read first, so that a mistake in the last one does not wait for the others to train.
    plans = {
        name: {key: load_recipe(recipe, [*overrides, *own, *repeat], began_in) for key, repeat in repeats.items()}
        for name, own in variants.items()
    }
    splits = ("validation", "test") if test or folds else ("validation",)
    rows: list[dict[str, Any]] = []
    for name, recipes in plans.items():
        logger.info("variant %d of %d: %s", len(rows) + 1, len(plans), name)
        records = [
            _finished_run(prepare_run(planned, data, datasets, reading), output, f"{folder_name(name)}-{repeat}")
            for repeat, planned in recipes.items()
        ]
        rows.append({"variant": name, "overrides": variants[name], "runs": len(records), **_spreads(records, splits)})
    if join_ranks().is_main_process:
        context = {"format": STUDY_FORMAT, "hardware": records[0].hardware, "versions": records[0].versions}
        summary = {"recipe": recipe, "overrides": list(overrides), "dataset": records[0].data.dataset}
        write_json(output / "study.json", context | summary | {"seeds": list(seeds), "folds": folds, "rows": rows})
        _write_table_and_plot(rows, output)
    return markdown_table(study_cells(rows))


def _require_own(output: Path) -> None:
    """A study writes its summaries anew each time, so it must be the one that wrote them before."""
    if foreign := [name for name in ("study.json", "study.csv", "study.png") if (output / name).exists()]:
        stored = read_json(output / "study.json") if "study.json" in foreign else None
        if not isinstance(stored, dict) or not {"format", "recipe", "rows"} <= stored.keys():
            raise MimicError(f"{output / foreign[0]} is not a study's; choose another --output")


def _finished_run(run: PreparedRun, output: Path, name: str) -> RunRecord:
    """A run is found by its recipe and data, not by its name, so a changed study never reads another run's results."""
    begun = [folder for folder in sorted(output.glob("runs/*")) if run.identity.is_that_of(folder)]
    names = (output / "runs" / (name + f"-{number}" * (number > 1)) for number in count(1))
    folder = begun[0] if begun else next(folder for folder in names if not folder.exists())
    join_ranks().wait_for_everyone()  # or a slow rank would take the new folder for another run's
    return load_record(folder / RESULTS_FILE) if (folder / RESULTS_FILE).exists() else run_prepared(run, folder)


def _write_table_and_plot(rows: list[dict[str, Any]], output: Path) -> None:
    from ...evaluation.plots import study_plot

    columns = list(product(rows[0]["figures"], ("mean", "deviation")))
    with staged(output / "study.csv") as draft, open(draft, "w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["variant", "runs", *(f"{name.replace(' ', '_')}_{kind}" for name, kind in columns)])
        for row in rows:
            table.writerow(
                [csv_text(row["variant"]), row["runs"], *(row["figures"][name][kind] for name, kind in columns)]
            )
    if columns:
        with staged(output / "study.png") as draft:
            study_plot(rows, draft)


def _spreads(records: list[RunRecord], splits: Sequence[str]) -> dict[str, Any]:
    figures = {}
    for split, metric in product(splits, _METRICS):
        if values := [record.scores[split][metric] for record in records if split in record.scores]:
            deviation = statistics.stdev(values) if len(values) > 1 else None
            figures[f"{split} {metric}"] = {"mean": statistics.fmean(values), "deviation": deviation, "values": values}
    return {"figures": figures}


def study_cells(rows: list[dict[str, Any]]) -> list[list[str]]:
    """Percentages as mean ± sample standard deviation."""

    def cell(figure: dict[str, Any]) -> str:
        return f"{100 * figure['mean']:.1f}" + (
            "" if figure["deviation"] is None else f" ± {100 * figure['deviation']:.1f}"
        )

    header = ["Variant", "Runs", *(name.replace("_", " ").capitalize() + " (%)" for name in rows[0]["figures"])]
    return [header, *([row["variant"], str(row["runs"]), *map(cell, row["figures"].values())] for row in rows)]
