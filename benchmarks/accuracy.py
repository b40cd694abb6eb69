"""Record finished runs and studies: their figures in `results/`, and each model's card in `model_cards/`."""

import argparse
from pathlib import Path
from typing import Any

from modeling_mimic.artifacts.folder import RECORD_FILE, locate
from modeling_mimic.files import read_json
from modeling_mimic.hub.card import render_card

from .records import record

CARDS = Path(__file__).parents[1] / "model_cards"
_FIGURES = (
    "accuracy",
    "accuracy_interval",
    "accuracy_without_leaks",
    "mean_recall",
    "macro_f1",
    "ece",
    "images",
    "label_rule",
)


def run_context(run: dict[str, Any]) -> dict[str, Any]:
    steps, seed = sum(each["steps"] for each in run["rounds"]), run["recipe"]["training"]["seed"]
    return {key: run[key] for key in ("hardware", "versions", "recipe")} | {"seed": seed, "steps": steps}


def run_figures(run: dict[str, Any]) -> dict[str, Any]:
    extra = {"validation_accuracy": run["validation"]["accuracy"], "without_lift": run["test"].get("without_lift")}
    return {key: run["test"][key] for key in _FIGURES} | extra


def record_run(name: str, folder: Path) -> None:
    model = locate(folder)
    run = read_json(model / RECORD_FILE)
    if "test" not in run:  # pre-training
        kept = run["rounds"][run["kept_round"]]
        record("pretraining", [name], run_context(run) | {key: kept[key] for key in ("history", "validation_loss")})
        return
    dataset = run["test"]["dataset"]
    record("accuracy", [name, dataset], run_figures(run) | run_context(run))
    (CARDS / f"{name}-{dataset}.md").write_text(render_card(model, title=f"{name} on {dataset}"), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="NAME=DIR", help="the output folder of `mimic-fer train` or `study`")
    for run in parser.parse_args().runs:
        name, _, folder = run.partition("=")
        if (study := Path(folder) / "study.json").exists():
            record("studies", [name], read_json(study))
        else:
            record_run(name, Path(folder))


if __name__ == "__main__":
    main()
