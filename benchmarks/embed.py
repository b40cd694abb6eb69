"""Make a finished run the default model, with the figures that `benchmarks.outside` gives it."""

import argparse
import shutil
import tempfile
from pathlib import Path

from modeling_mimic import export
from modeling_mimic.artifacts.folder import RECORD_FILE, locate
from modeling_mimic.artifacts.record import load_record

from .accuracy import record_run
from .outside import measure
from .outside_sets import SETS, SHOWS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("outside", type=Path, metavar="DIR", help="as for benchmarks.outside")
    parser.add_argument("--detector", required=True)
    args = parser.parse_args()
    embedded = locate("nano")
    with tempfile.TemporaryDirectory() as scratch:
        exported = export(args.run, Path(scratch) / "nano", fp16=True)
        shutil.rmtree(embedded)
        shutil.copytree(
            exported, embedded, ignore=shutil.ignore_patterns("README.md", "onnx"), copy_function=shutil.copyfile
        )
    record = load_record(embedded / RECORD_FILE)
    measured = {name: measure(args.outside, name, "reporting", "nano", args.detector) for name in SETS}
    record.outside = {name: figures | {"shows": SHOWS[name]} for name, figures in measured.items()}
    record.save(embedded / RECORD_FILE)
    record_run("nano", embedded)


if __name__ == "__main__":
    main()
