"""Train a model from a recipe."""

from argparse import Namespace

from .arguments import add_run_arguments, overrides, reading_options

add_arguments = add_run_arguments


def run(args: Namespace) -> None:
    from ..data.reading import Reading
    from ..evaluation.metrics import headline
    from ..training.machine.ranks import join_ranks
    from ..training.runs.folder import format_of
    from ..training.runs.recipe import load_recipe
    from ..training.runs.run import run_recipe

    recipe = load_recipe(args.recipe, overrides(args), format_of(args.output))
    record = run_recipe(recipe, args.data, args.output, args.dataset, Reading(**reading_options(args)))
    state = join_ranks()
    if state.is_main_process:
        for split, scores in record.scores.items():
            print(f"{split}: {headline(scores)}")
        print(f"model: {args.output / 'model'}")
    state.destroy_process_group()
