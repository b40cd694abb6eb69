"""The model card, rendered from the record of the run that made the model."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2
import yaml
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from ..artifacts.folder import looks_like_hub_id, model_classes
from ..artifacts.record import read_record
from ..evaluation.metrics import percent
from ..files import read_json, staged
from ..text import markdown_text
from .ownership import OTHER_CARD, README, is_our_card, seal_of

_TEMPLATE = Path(__file__).with_name("card.md.jinja")
_METRICS = {
    "accuracy": ("accuracy", "Accuracy"),
    "mean_recall": ("recall", "Mean per-class recall"),
    "macro_f1": ("f1", "Macro F1"),
    "ece": ("ece", "Expected calibration error"),
}


def render_card(folder: Path, repository: str | None = None, title: str | None = None) -> str:
    config, record = read_json(folder / "config.json"), read_record(folder)
    name = repository or "path/to/this/folder"
    scores = record.scores if record else {}
    split = next(reversed(scores), None)
    classifies = config.get("model_type") != "vit_mae"
    start = record.recipe["model"].get("start") if record else None
    title = title or (repository or f"{config.get('model_type')} for facial expressions").rpartition("/")[2]
    metadata = ModelCardData(
        model_name=title,
        library_name="transformers",
        pipeline_tag="image-classification" if classifies else None,
        tags=["facial-expression-recognition", "mimic-fer"],
        base_model=start if start and looks_like_hub_id(start) else None,
        eval_results=_eval_results(scores[split], split) if split else None,
    )
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"text": markdown_text, "percent": percent}
    body = environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        title=title,
        quoted_name=json.dumps(name),
        classifies=classifies,
        classes=model_classes(config),
        custom_code="auto_map" in config,
        needs_timm=config.get("model_type") == "timm_wrapper",
        record=record,
        outside=(record and record.outside) or {},
        splits=list(scores),
        split=split,
        start=start,
        recipe=yaml.safe_dump(record and record.recipe, sort_keys=False, default_flow_style=None, width=110).strip(),
    )
    card = str(ModelCard(f"---\n{metadata.to_yaml()}\n---\n\n{body}\n"))
    return card + seal_of(card.encode())


def write_card(folder: Path, repository: str | None) -> None:
    readme = folder / README
    name = OTHER_CARD if readme.exists() and not is_our_card(readme.read_bytes()) else README
    with staged(folder / name) as draft:
        draft.write_text(render_card(folder, repository), encoding="utf-8", newline="")


def _eval_results(scores: dict[str, Any], split: str) -> list[EvalResult]:
    return [
        EvalResult(
            task_type="image-classification",
            dataset_type=re.sub(r"[^\w.-]+", "-", scores["dataset"], flags=re.ASCII),  # the Hub wants an id
            dataset_name=scores["dataset"],
            dataset_split=split,
            metric_type=kind,
            metric_name=title,
            metric_value=round(scores[key], 4),
        )
        for key, (kind, title) in _METRICS.items()
    ]
