"""What release 0.1.0 meant by what it stored, in today's terms."""

import re
from typing import Any

from torch import nn

from .checkpoints import Layout
from .machine.precision import trains_on_cpu
from .optim.optimization import Group
from .passes import is_projection

# Embedded models and shipped recipes whose names now mean something else.
_RENAMED_MODELS = {"nano": "nano-1"}
RENAMED_RECIPES = {
    "nano": "nano-1",
    "nano-finetune": "nano-1-finetune",
    "lbp-cnn": "lbp-cnn-paper",
    "multi-granularity": "multi-granularity-paper",
}
_MOVED_TO_MSCL = {"projection_head": "head", "projection_size": "projection_size"}
_LAYER = re.compile(r"^(?:encoder\.blocks|\w+\.layers|\w+\.encoder\.layer)\.(\d+)\.")
_TOKENS = ("cls_token", "mask_token", "pos_embed", "position_embeddings")

Sections = dict[str, dict[str, Any]]


def with_projection_in_objective(sections: Sections) -> Sections:
    """The projection head's keys were the model's. Without MSCL they had no effect."""
    model, objective = dict(sections.get("model", {})), sections.get("objective", {})
    moved = {new: model.pop(old) for old, new in _MOVED_TO_MSCL.items() if old in model}
    if not moved:
        return sections
    return sections | {"model": model} | ({"objective": objective | moved} if objective.get("name") == "mscl" else {})


def with_renamed_models(sections: Sections) -> Sections:
    for section, key in (("model", "start"), ("objective", "teacher")):
        if isinstance(name := sections.get(section, {}).get(key), str) and name in _RENAMED_MODELS:
            sections = sections | {section: sections[section] | {key: _RENAMED_MODELS[name]}}
    return sections


def as_it_ran(sections: Sections) -> Sections:
    """Pin what a stored run could not choose and today's defaults would change."""
    pinned = {"precision": "float32"} if trains_on_cpu() else {}
    training, data = pinned | sections.get("training", {}), {"edition": 1} | sections.get("data", {})
    if sections.get("model", {}).get("name") == "multi_granularity":
        sections = sections | {"model": sections["model"] | {"normalise_features": False}}
    return sections | {"training": training, "data": data}


def checkpoint_layout(model: nn.Module, today: list[Group], uses_muon: bool) -> Layout:
    """Group and order the weights as 0.1.0 did, since its optimiser state knows them only by position.

    Rates and weight decay come from that state.
    """
    trained = {name for group in today for name in group["params"]}
    weights = {name: weight for name, weight in model.named_parameters() if name in trained}
    if any(map(is_projection, weights)):  # it stood before the classifier
        weights = dict(sorted(weights.items(), key=lambda item: item[0].startswith("classifier.")))
    layers = max((int(found[1]) + 1 for name in weights if (found := _LAYER.match(name))), default=0)
    matrices = [name for name, weight in weights.items() if weight.ndim > 1 and not name.endswith(_TOKENS)]
    members: dict[tuple[int, bool, bool], list[str]] = {}
    for name, weight in weights.items():
        if found := _LAYER.match(name):
            depth = layers - int(found[1])
        else:
            is_input = ("embed" in name or name.endswith("cls_token")) and "decoder" not in name
            depth = layers + 1 if layers and is_input else 0
        orthogonal = uses_muon and name in matrices[1:-1] and min(weight.shape[:2]) > 1
        members.setdefault((depth, name in matrices, orthogonal), []).append(name)
    groups = [{"params": names, "orthogonal": key[2]} for key, names in sorted(members.items())]
    return Layout(groups, cpu_bf16=False, pads_batches=True)
