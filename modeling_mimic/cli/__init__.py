"""The `mimic-fer` command. Each subcommand's module imports its heavy libraries only when it runs."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import MimicError
from . import data, demo, evaluate, export, predict, push, serve, study, summarise, train

_COMMANDS = (predict, summarise, train, evaluate, data, study, export, push, demo, serve)
_TRAINING_LIBRARIES = (
    "accelerate datasets evaluate jinja2 joblib onnxscript psutil pydantic safetensors scipy timm "
    "torch torchvision transformers yaml"
)
_EXTRA_WITH = dict.fromkeys(_TRAINING_LIBRARIES.split(), "train") | dict.fromkeys(["fastapi", "uvicorn"], "serve")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mimic-fer", description="Facial expression recognition.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    _send_notices_to_stderr()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # a session id and versions, sent with each download
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")  # `datasets` reports each load, of local files too
    try:
        return args.run(args) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `mimic-fer predict ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except ModuleNotFoundError as error:
        if (extra := _EXTRA_WITH.get((error.name or "").partition(".")[0])) is None:
            raise
        extra = "demo" if args.run is demo.run else extra
        problem = f'this needs {error.name}; in the mimic-fer folder, run: pip install ".[{extra}]"'
    except (MimicError, OSError) as error:
        problem = str(error)
    print(f"mimic-fer: error: {problem}", file=sys.stderr)
    return 1


def _send_notices_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("mimic-fer: %(message)s"))
    logger = logging.getLogger("modeling_mimic")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
