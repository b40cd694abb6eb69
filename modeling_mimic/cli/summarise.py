"""Turn saved results of videos into tables and figures for each person."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .arguments import add_summary_arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="RESULTS.csv|.jsonl", help="a file that `predict` wrote")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="a new folder")
    add_summary_arguments(parser)


def run(args: Namespace) -> None:
    from ..inference.summary.saving import summarise

    summarise(args.results, args.output, args.bin, args.shortest_episode, args.thumbnails)
    print(f"people: {args.output / 'people.csv'}")
