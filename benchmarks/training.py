"""Training speed beside a stock Trainer, and on a GPU the accuracy targets too. No piece takes over nine minutes."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

from .accuracy import record_run
from .interfaces import faces_per_second
from .records import record

_RECIPES = (
    "mimic-dinov2",
    "mimic-tiny",
    "nano",
    "lbp-cnn",
    "lbp-cnn-paper",
    "multi-granularity",
    "multi-granularity-paper",
)
_CPU_PIECES = ("throughput", "recipes", "interfaces")
_GPU_PIECES = (*_CPU_PIECES, "race", "race-stock", "ferplus", "fer2013")


class Benchmark:
    """On a CPU, the ViT-B models run at a reduced size: 112 pixels and 16 views a step."""

    def __init__(self, data: str, runs: Path) -> None:
        self.data, self.runs = data, runs
        self.on_gpu = torch.cuda.is_available()
        self.device = "gpu" if self.on_gpu else "cpu"
        self.reduction = [] if self.on_gpu else ["model.image_size=112", "training.batch_size=16"]

    def piece(self, recipe: str, steps: int | None, overrides: list[str], stock: bool = False) -> dict[str, Any]:
        request = json.dumps(
            {"recipe": recipe, "steps": steps, "overrides": overrides, "stock": stock, "data": self.data}
        )
        command = [sys.executable, "-m", "benchmarks.training_piece", request]
        answer = json.loads(
            subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()[-1]
        )
        figures = answer.pop("figures")
        record("training", [self.device], answer)
        return figures

    def throughput(self) -> None:
        steps = 200 if self.on_gpu else 6
        ours, stock = (self.piece("mimic-base", steps, self.reduction, stock) for stock in (False, True))
        ratio = ours["views_per_second"] / stock["views_per_second"]
        record("training", [self.device], {"ours": ours, "stock_trainer": stock, "ratio_to_stock_trainer": ratio})

    def recipes(self) -> None:
        figures = {recipe: self.piece(recipe, 200 if self.on_gpu else 24, []) for recipe in _RECIPES}
        figures["mae-pretrain"] = self.piece("mae-pretrain", 100 if self.on_gpu else 5, self.reduction)
        record("training", [self.device, "recipes"], figures)

    def interfaces(self) -> None:
        figures = {str(count): faces_per_second("nano", self.data, count) for count in (200, 2000)}
        record("training", [self.device, "batch_inference"], figures)

    def race(self) -> None:
        record("training", [self.device, "race"], {"ours": self.piece("mimic-base", None, [])})

    def race_stock(self) -> None:
        record("training", [self.device, "race"], {"stock_trainer": self.piece("mimic-base", None, [], stock=True)})

    def ferplus(self) -> None:
        self._train_base("ferplus")

    def fer2013(self) -> None:
        self._train_base("fer2013")

    def _train_base(self, dataset: str) -> None:
        output = self.runs / f"mimic-base-{dataset}"
        launch = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", "training/configs/one_gpu.yaml"]
        arguments = ["mimic-base", "--data", self.data, "--dataset", dataset, "--output", str(output)]
        if not (output / "results.json").exists():
            subprocess.run([*launch, "training/finetune.py", *arguments], check=True)
        record_run("mimic-base", output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder with fer2013.csv and fer2013new.csv")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the trained models go")
    parser.add_argument("--only", nargs="+", choices=_GPU_PIECES, help="default: every piece that suits the machine")
    args = parser.parse_args()
    benchmark = Benchmark(args.data, args.runs)
    for piece in args.only or (_GPU_PIECES if benchmark.on_gpu else _CPU_PIECES):
        getattr(benchmark, piece.replace("-", "_"))()


if __name__ == "__main__":
    main()
