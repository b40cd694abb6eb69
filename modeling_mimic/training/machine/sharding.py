"""Setting up Accelerate's FSDP for any model, on CPUs too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from accelerate import Accelerator, DistributedType, FullyShardedDataParallelPlugin, PartialState
from torch import nn
from torch.distributed.fsdp import FSDPModule

from ...models.spec import ModelSpec


def set_up_sharding(accelerator: Accelerator, model: Any, spec: ModelSpec) -> bool:
    """Return whether the model will be sharded."""
    state = accelerator.state
    if state.distributed_type == DistributedType.MULTI_CPU and os.environ.get("ACCELERATE_USE_FSDP") == "true":
        # Accelerate passes over the request on CPUs, though torch can do it.
        state.distributed_type, state.fsdp_plugin = DistributedType.FSDP, FullyShardedDataParallelPlugin()
        PartialState().distributed_type = DistributedType.FSDP  # each new `AcceleratorState()` copies it from there
    if state.distributed_type != DistributedType.FSDP:
        return False
    plugin = state.fsdp_plugin
    plugin.transformer_cls_names_to_wrap = plugin.transformer_cls_names_to_wrap or _block_classes(model, spec)
    # Accelerate would shard the result by itself; for images it is missing, or a part of a layer.
    model.get_input_embeddings = _no_token_embeddings
    if any(buffer.is_floating_point() for buffer in model.buffers()):
        plugin.mixed_precision_policy = None  # bf16 weights do not go with float32 buffers; autocast still applies
    return True


@contextmanager
def under_its_own_class(model: nn.Module) -> Iterator[Any]:
    """FSDP gives a model a class of its own making, whose name and code would be saved with the weights."""
    given = type(model)
    own: Any = next(kind for kind in given.__mro__ if not issubclass(kind, FSDPModule))
    model.__class__ = own
    try:
        yield model
    finally:
        model.__class__ = given


def _block_classes(model: nn.Module, spec: ModelSpec) -> list[str]:
    """FSDP chooses by class, so a class that serves elsewhere too is left out."""
    others = {type(module) for name, module in model.named_modules() if name not in spec.blocks}
    return sorted(kind.__name__ for kind in {type(model.get_submodule(name)) for name in spec.blocks} - others)


def _no_token_embeddings() -> None:
    return None
