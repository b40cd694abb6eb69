"""Finding a model's folder: an embedded model, a local folder or a Hub repository."""

import re
from pathlib import Path
from typing import Any

from ..errors import MimicError, first_line

EMBEDDED = Path(__file__).parents[1] / "pretrained"
ONNX_FILE = "model.onnx"
WEB_ONNX_FILE = "onnx/model.onnx"  # the same file, where transformers.js looks for it
RECORD_FILE = "run.json"
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def looks_like_hub_id(name: str) -> bool:
    """Tell `user/name` from a path; a mistyped path below an existing folder is still a path."""
    return bool(_HUB_ID.fullmatch(name)) and not Path(name).parent.exists()


def is_embedded(model: str | Path) -> bool:
    return model in ("nano", "nano-1")


def locate(
    model: str | Path,
    weights: tuple[str, ...] = ("*.safetensors",),
    revision: str | None = None,
    token: str | None = None,
) -> Path:
    """Return the folder with a model's files, downloading them if need be. Pickled weights are never fetched."""
    if is_embedded(model):
        return EMBEDDED / model
    for folder in (Path(model), Path(model) / "model"):
        if (folder / "config.json").is_file():
            return folder
    if Path(model).exists():
        raise MimicError(f"{model} is not a model folder: it has no config.json")
    if not _HUB_ID.fullmatch(str(model)):
        raise MimicError(f"model {model} is not `nano`, a folder or a Hub id such as user/name")
    from huggingface_hub import snapshot_download

    wanted: dict[str, Any] = {"allow_patterns": ["*.json", *weights], "ignore_patterns": "*/*"}  # not its checkpoints
    try:
        folder = Path(snapshot_download(str(model), revision=revision, token=token, **wanted))
    except Exception as error:  # the client raises its own, its HTTP library's and the system's errors
        raise MimicError(
            f"model {model} is no folder here, and the Hub did not give it: {first_line(error)}"
        ) from error
    if not (folder / "config.json").is_file():
        raise MimicError(f"{model} is not a transformers model: it has no config.json")
    return folder


def model_classes(config: dict[str, Any]) -> list[str]:
    """Return the classes of a config.json in the order of the logits. timm's files call them `label_names`."""
    names = config.get("id2label") or dict(enumerate(config.get("label_names") or ()))
    return [str(names[index]) for index in sorted(names, key=int)]
