"""A model's folder in full: a stock checkpoint, its ONNX file, the record of its run and its card."""

import shutil
from pathlib import Path

from transformers import AutoModelForPreTraining

from ..artifacts.folder import ONNX_FILE, RECORD_FILE, locate
from ..artifacts.preprocessing import PROCESSOR_FILE, Preprocessing
from ..errors import MimicError
from ..files import read_json, require_empty, staged, write_json
from ..models.configuration_mimic import MimicConfig
from ..models.saving import load_classifier, save_published
from ..models.torch_backend import TorchBackend
from .card import render_card
from .onnx_export import write_onnx


def export(model: str | Path, output: str | Path, repository: str | None = None) -> Path:
    """Write the folder whole or not at all. `repository` is the name that the card's example loads."""
    output = Path(output)
    require_empty(output)
    source = locate(model)
    if not (source / PROCESSOR_FILE).is_file():
        raise MimicError(f"{source} has no {PROCESSOR_FILE}; export a finished model, not a training checkpoint")
    with staged(output) as draft:
        if read_json(source / "config.json").get("model_type") == "vit_mae":  # no classifier, so no ONNX file
            encoder = load_classifier(source, AutoModelForPreTraining)
            save_published(encoder, encoder.state_dict(), Preprocessing.load(source), draft)
        else:
            backend = TorchBackend(source, "cpu")
            if isinstance(backend.model.config, MimicConfig):
                save_published(backend.model, backend.model.state_dict(), Preprocessing.load(source), draft)
            else:
                backend.model.save_pretrained(draft, max_shard_size="50GB")
                shutil.copyfile(source / PROCESSOR_FILE, draft / PROCESSOR_FILE)
            write_onnx(backend, draft / ONNX_FILE)
        if (source / RECORD_FILE).is_file():
            write_json(draft / RECORD_FILE, read_json(source / RECORD_FILE))
        (draft / "README.md").write_text(render_card(draft, repository), encoding="utf-8")
    return output
