"""A model's folder in full: a stock checkpoint, its ONNX file, the record of its run and its card."""

import shutil
from pathlib import Path

from safetensors.torch import load_file, save_file
from transformers import AutoModelForPreTraining, PreTrainedModel

from ..artifacts.folder import ONNX_FILE, RECORD_FILE, locate
from ..artifacts.membership import read_membership, save_membership
from ..artifacts.preprocessing import PROCESSOR_FILE, Preprocessing
from ..artifacts.record import read_record
from ..errors import MimicError
from ..files import read_json, require_empty, staged, writing
from ..models.families import Auto, family_of, spec_of
from ..models.loading import load_model
from ..models.saving import save_published
from ..models.torch_backend import TorchBackend
from .card import render_card
from .onnx_export import write_onnx


def export(model: str | Path, output: str | Path, repository: str | None = None, fp16: bool = False) -> Path:
    """Write the folder whole or not at all. `repository` is the name that the card's example loads.

    With `fp16`, matrices and kernels are stored in half of the bytes, and still load and compute in float32.
    """
    output = Path(output)
    require_empty(output)
    source = locate(model)
    if not (source / PROCESSOR_FILE).is_file():
        raise MimicError(f"{source} has no {PROCESSOR_FILE}; export a finished model, not a training checkpoint")
    record = read_record(source)
    with staged(output) as draft:
        if read_json(source / "config.json").get("model_type") == "vit_mae":  # no classifier, so no ONNX file
            _write_checkpoint(load_model(source, AutoModelForPreTraining), source, draft)
        else:
            backend = TorchBackend(source, "cpu")
            _write_checkpoint(backend.model, source, draft)
            write_onnx(backend, draft / ONNX_FILE, fp16)
        if fp16:
            _store_in_float16(draft / "model.safetensors")
        if membership := read_membership(source):
            save_membership(draft, membership)
        if record:
            record.save(draft / RECORD_FILE)
        (draft / "README.md").write_text(render_card(draft, repository), encoding="utf-8")
    return output


def _write_checkpoint(model: PreTrainedModel, source: Path, folder: Path) -> None:
    if family_of(model) is not Auto:
        save_published(model, spec_of(model, Preprocessing.load(source)), model.state_dict(), folder)
        return
    with writing(folder):  # it is in its published form already, with whatever processor it came with
        model.save_pretrained(folder, max_shard_size="50GB")
        shutil.copyfile(source / PROCESSOR_FILE, folder / PROCESSOR_FILE)


def _store_in_float16(file: Path) -> None:
    weights = load_file(file)
    halved = {name: value.half() for name, value in weights.items() if value.is_floating_point() and value.ndim > 1}
    with writing(file), staged(file) as draft:
        save_file(weights | halved, draft, {"format": "pt"})
