"""Answer HTTP requests with the faces in the images that they hold."""

from argparse import ArgumentParser, Namespace

from ..errors import MimicError
from .arguments import add_analyzer_arguments


def add_arguments(parser: ArgumentParser) -> None:
    add_analyzer_arguments(parser)
    parser.add_argument("--cropped", action="store_true", help="take each whole picture for one face")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine reaches")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes any free one")
    parser.add_argument("--max-mb", type=float, default=100, metavar="N", help="the largest body (default: 100)")
    parser.add_argument("--threads", type=int, metavar="N", help="images analysed at a time (default: one a core)")


def run(args: Namespace) -> None:
    import cv2

    from ..inference.analyzer import Analyzer
    from ..inference.workers import default_workers
    from ..service.app import build_app
    from ..service.guarding import MEGABYTE, is_loopback
    from ..service.running import address_of, listen, serve

    if not 0 < args.max_mb <= 2000 or (args.threads is not None and args.threads < 1):
        raise MimicError("--max-mb must be above 0 and at most 2000, and --threads 1 or more")
    cv2.setNumThreads(1)  # the requests share the cores
    analyzer = Analyzer(args.model, args.detector, args.cropped)
    with listen(args.host, [args.port]) as listener:
        local = is_loopback(listener.getsockname()[0])
        app = build_app(analyzer, args.threads or default_workers(), round(args.max_mb * MEGABYTE), local)
        print(f"listening on {address_of(listener)}; see /docs there", flush=True)
        serve(app, listener)
