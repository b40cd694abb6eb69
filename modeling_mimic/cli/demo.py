"""Open a page for photos, the camera and video, on this machine only."""

import os
from argparse import ArgumentParser, Namespace

from .arguments import add_analyzer_arguments

_LARGEST_UPLOAD = "2gb"


def add_arguments(parser: ArgumentParser) -> None:
    add_analyzer_arguments(parser)
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")


def run(args: Namespace) -> None:
    import signal
    import tempfile

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the uploads are deleted then too
    with tempfile.TemporaryDirectory(prefix="mimic-fer-demo-") as uploads:
        os.environ.update(GRADIO_ANALYTICS_ENABLED="False", GRADIO_TEMP_DIR=uploads)
        import gradio

        from ..demo.page import build_page
        from ..inference.analyzer import Analyzer

        build_page(Analyzer(args.model, args.detector), uploads).launch(
            server_name="127.0.0.1",
            server_port=args.port,
            share=False,
            max_file_size=_LARGEST_UPLOAD,
            theme=gradio.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),  # no font service
            footer_links=[],
            ssr_mode=False,
        )
