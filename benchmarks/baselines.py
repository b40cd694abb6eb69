"""Record what a paper's idea gains: a finished run beside its plain baseline, with the paired interval."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from modeling_mimic.artifacts.folder import RECORD_FILE, locate
from modeling_mimic.evaluation.comparison import compare_models
from modeling_mimic.files import read_json

from .accuracy import run_context, run_figures
from .records import record


def beside_baseline(run: Path, baseline: Path, data: Path) -> dict[str, Any]:
    """Return the baseline's figures, and the run's accuracy minus the baseline's on each held-out split."""
    own, plain = (read_json(locate(folder) / RECORD_FILE) for folder in (run, baseline))
    unequal = [name for name, section in own["recipe"].items() if name != "model" and section != plain["recipe"][name]]
    if unequal or own["data"] != plain["data"]:
        raise SystemExit(f"the runs must differ in the model alone, but their {[*unequal, 'data'][0]} differs")
    gains = {}
    for split in ("validation", "test"):
        with tempfile.TemporaryDirectory() as folder:
            comparison = compare_models([baseline, run], [data], Path(folder, split), [own["test"]["dataset"]], split)
        gains[split] = {key: comparison["differences"][0][key] for key in ("images", "difference", "low", "high")}
    return {"baseline": run_figures(plain) | run_context(plain), "gain": gains}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="the run's name in the results")
    parser.add_argument("run", type=Path, help="the output folder of `mimic-fer train`")
    parser.add_argument("baseline", type=Path, help="that of the same recipe with the idea switched off")
    parser.add_argument("--data", type=Path, required=True, help="what both were trained on")
    args = parser.parse_args()
    record("baselines", [args.name], beside_baseline(args.run, args.baseline, args.data))


if __name__ == "__main__":
    main()
