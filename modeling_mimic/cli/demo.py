"""Open a page for photos, the camera and video, on this machine only."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .arguments import add_analyzer_arguments

_PORTS = range(7860, 7960)


def add_arguments(parser: ArgumentParser) -> None:
    add_analyzer_arguments(parser)
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")


def run(args: Namespace) -> None:
    import tempfile

    from ..demo.app import build_app
    from ..demo.jobs import Jobs
    from ..inference.analyzer import Analyzer
    from ..service.running import address_of, listen, serve

    analyzer = Analyzer(args.model, args.detector)
    with (
        listen("127.0.0.1", _PORTS if args.port is None else [args.port]) as listener,
        tempfile.TemporaryDirectory(prefix="mimic-fer-demo-") as uploads,
        Jobs(analyzer, Path(uploads)) as jobs,
    ):
        print(f"open {address_of(listener)} in a browser; Ctrl-C ends the demo", flush=True)
        serve(build_app(analyzer, jobs), listener)
