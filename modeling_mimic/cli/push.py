"""Publish a model to the Hub, privately unless told otherwise."""

from argparse import ArgumentParser, Namespace

from .arguments import MODEL_HELP, add_outside_argument


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("repository", metavar="REPO_ID", help="user/name")
    parser.add_argument(
        "--public", action="store_true", help="create a public repository, or push to one that is public"
    )
    parser.add_argument("--dry-run", action="store_true", help="list the files and upload nothing")
    add_outside_argument(parser)


def run(args: Namespace) -> None:
    from ..hub.pushing import push

    pushed = push(args.model, args.repository, args.public, args.dry_run, outside=args.outside)
    for name, size in pushed.files.items():
        print(f"{size:>14,}  {name}")
    print(pushed.url or "dry run: nothing was uploaded")
