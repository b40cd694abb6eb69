"""Finding a model's folder: the embedded model, a local folder or a Hub repository."""

import re
from pathlib import Path
from typing import Any

from ..errors import MimicError, first_line
from ..files import read_json

EMBEDDED = Path(__file__).parents[1] / "pretrained"
ONNX_FILE = "model.onnx"
RECORD_FILE = "run.json"
DIGESTS_FILE = "training_digests.npy"  # lets `evaluate` spot training images in any data set; never published
RECORD_FORMAT = 1
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def looks_like_hub_id(name: str) -> bool:
    """Tell `user/name` from a path; a mistyped path below an existing folder is still a path."""
    return bool(_HUB_ID.fullmatch(name)) and not Path(name).parent.exists()


def locate(model: str | Path, weights: tuple[str, ...] = ("*.safetensors",)) -> Path:
    """Return the folder with the model's files, downloading them if need be. Pickled weights are never fetched."""
    if model == "nano":
        return EMBEDDED / "nano"
    for folder in (Path(model), Path(model) / "model"):
        if (folder / "config.json").is_file():
            return folder
    if Path(model).exists():
        raise MimicError(f"{model} is not a model folder: it has no config.json")
    if not _HUB_ID.fullmatch(str(model)):
        raise MimicError(f"model {model} is not `nano`, a folder or a Hub id such as user/name")
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(str(model), allow_patterns=["*.json", *weights]))
    except Exception as error:  # the client raises its own, its HTTP library's and the system's errors
        raise MimicError(
            f"model {model} is no folder here, and the Hub did not give it: {first_line(error)}"
        ) from error
    if not (folder / "config.json").is_file():
        raise MimicError(f"{model} is not a transformers model: it has no config.json")
    return folder


def model_classes(config: dict[str, Any]) -> list[str]:
    """Return the classes of a config.json in the order of the logits."""
    names = {int(index): str(name) for index, name in config.get("id2label", {}).items()}
    return [names[index] for index in sorted(names)]


def read_record(folder: Path) -> dict[str, Any]:
    """Return the record of the run that made a model; empty for models trained elsewhere."""
    return read_json(folder / RECORD_FILE) if (folder / RECORD_FILE).is_file() else {}
