"""A model's folder in full: a stock checkpoint, its ONNX file, the record of its run and its card."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from safetensors.torch import load_file, save_file
from transformers import AutoModelForPreTraining, PreTrainedModel

from ..artifacts.folder import ONNX_FILE, RECORD_FILE, WEB_ONNX_FILE, locate
from ..artifacts.membership import read_membership, save_membership
from ..artifacts.preprocessing import PROCESSOR_FILE, Preprocessing
from ..artifacts.record import read_record
from ..errors import MimicError
from ..files import clear_drafts, read_json, require_empty, staged, write_json, writing
from ..models.families import Auto, family_of, spec_of
from ..models.loading import load_model
from ..models.saving import save_published, share_weights
from ..models.torch_backend import TorchBackend
from .card import write_card
from .onnx_export import write_onnx
from .outside import with_outside_scores

logger = logging.getLogger(__name__)


def export(
    model: str | Path,
    output: str | Path,
    repository: str | None = None,
    fp16: bool = False,
    outside: Sequence[str | Path] = (),
) -> Path:
    """Write a model's checkpoint, ONNX file, record and card into the new folder `output`, whole or not at all.

    Args:
        model: `nano`, a model or run folder, or a Hub id.
        output: the folder.
        repository: the name that the card's example loads.
        fp16: store matrices and kernels in half of the bytes. They still load and compute in float32.
        outside: data sets that the model did not train on. It is scored on each, for the card.
    """
    require_empty(output := Path(output))
    source = locate(model)
    if not (source / PROCESSOR_FILE).is_file():
        raise MimicError(f"{source} has no {PROCESSOR_FILE}; export a finished model, not a training checkpoint")
    record = with_outside_scores(read_record(source), source, outside)
    clear_drafts(output.resolve())
    with staged(output) as draft:
        backend = _classifier_in(source)
        _write_checkpoint(backend.model if backend else load_model(source, AutoModelForPreTraining), source, draft)
        if backend:
            _write_onnx_files(backend, draft, fp16)
        if fp16:
            _store_in_float16(draft / "model.safetensors")
        share_weights(draft)
        if membership := read_membership(source):
            save_membership(draft, membership)
        if record:
            record.save(draft / RECORD_FILE)
        write_card(draft, repository)
    return output


def complete_in_place(folder: Path, repository: str | None = None) -> None:
    """Add the card and the ONNX files to a saved model. One that ONNX cannot express is still worth keeping."""
    write_card(folder, repository)
    try:
        if backend := _classifier_in(folder):
            _write_onnx_files(backend, folder, fp16=False)
    except MimicError as error:
        logger.warning("the model is saved without an ONNX file: %s", error)


def _classifier_in(folder: Path) -> TorchBackend | None:
    is_pretrained_only = read_json(folder / "config.json").get("model_type") == "vit_mae"
    return None if is_pretrained_only else TorchBackend(folder, "cpu")


def _write_onnx_files(backend: TorchBackend, folder: Path, fp16: bool) -> None:
    with writing(folder):
        with staged(folder / ONNX_FILE) as draft:
            write_onnx(backend, draft, read_json(folder / PROCESSOR_FILE), fp16)
        with staged(folder / WEB_ONNX_FILE) as draft:
            shutil.copyfile(folder / ONNX_FILE, draft)
        # timm's wrapper saves its classes under a name that other runtimes do not know.
        config = read_json(folder / "config.json")
        write_json(folder / "config.json", {"id2label": dict(enumerate(backend.classes))} | config)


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
