"""Train a model from a recipe."""

from argparse import Namespace

from .arguments import add_run_arguments, overrides

add_arguments = add_run_arguments


def run(args: Namespace) -> None:
    from accelerate import PartialState

    from ..evaluation.metrics import headline
    from ..training.runs.recipe import load_recipe
    from ..training.runs.run import run_recipe

    record = run_recipe(load_recipe(args.recipe, overrides(args)), args.data, args.output, args.dataset)
    state = PartialState()
    if state.is_main_process:
        for split in ("validation", "test"):
            if split in record:
                print(f"{split}: {headline(record[split])}")
        print(f"model: {args.output / 'model'}")
    state.destroy_process_group()
