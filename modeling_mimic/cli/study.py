"""Run a recipe over variants, seeds and folds, and print a table of means and spreads."""

from argparse import ArgumentParser, Namespace

from .arguments import add_run_arguments, overrides, reading_options


def add_arguments(parser: ArgumentParser) -> None:
    add_run_arguments(parser)
    parser.add_argument(
        "--variants",
        metavar="NAME|FILE",
        help="mimic, mimic-search, multi-granularity, lbp-cnn, or a YAML file",
    )
    parser.add_argument(
        "--grid", action="extend", nargs="+", default=[], metavar="KEY=A,B", help="try every combination"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], metavar="SEED", help="a run for each (default: 0)")
    parser.add_argument("--folds", type=int, metavar="K", help="cross-validate; subjects and copies stay in one fold")
    parser.add_argument("--test", action="store_true", help="show test scores too, for reporting")


def run(args: Namespace) -> None:
    from ..data.reading import Reading
    from ..training.machine.ranks import join_ranks
    from ..training.runs.study import read_variants, run_study

    variants = read_variants(args.variants, args.grid)
    table = run_study(
        args.recipe,
        overrides(args),
        variants,
        args.data,
        args.output,
        args.dataset,
        args.seeds,
        args.folds,
        args.test,
        Reading(**reading_options(args)),
    )
    join_ranks().print(table)
    join_ranks().destroy_process_group()
