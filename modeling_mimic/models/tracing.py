"""The structure of a model that no family declares, observed in a forward pass and never read from names."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ..errors import MimicError, first_line
from .spec import is_within

_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)


class _FirstUses(TorchFunctionMode):
    """Lists a model's weights in the order in which they enter a computation."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self._waiting = {id(weight): name for name, weight in model.named_parameters()}
        self.order: list[str] = []

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if isinstance(result, Tensor | tuple) and not isinstance(result, torch.Size):  # no mere look at a shape
            for argument in (*args, *(kwargs or {}).values()):
                for value in argument if isinstance(argument, list | tuple) else [argument]:
                    if name := self._waiting.pop(id(value), None):
                        self.order.append(name)
        return result


def observe(model: Any, size: int) -> dict[str, Any]:
    """Return the `ModelSpec` fields that describe a classifier's structure. The model is left as it was."""
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.inference_mode(False), torch.enable_grad():
            return _observe(model.eval(), size)
    finally:
        for module, training in modes.items():
            module.training = training


def _observe(model: Any, size: int) -> dict[str, Any]:
    pixel_values, logits, order = _first_pass(model, size)
    owners = (name.removesuffix(".weight") for name in order if name.endswith(".weight"))
    matrices = [name for name in owners if isinstance(model.get_submodule(name), nn.Linear | nn.Conv2d)]
    heads = _heads(model, matrices, pixel_values, logits)
    stem = model.get_submodule(matrices[0])
    reads_pixels = isinstance(stem, nn.Conv2d) and stem.weight.shape[1] == pixel_values.shape[1]
    blocks = _blocks(model, [name for name in matrices if name not in heads], heads)
    reached = set(map(id, _leaves(logits)))
    trainable = [(name, weight) for name, weight in model.named_parameters() if weight.requires_grad]
    return {
        "channels": pixel_values.shape[1],
        "stem": matrices[0] if reads_pixels else None,
        "heads": heads,
        "layers": _layers(order, blocks),
        "blocks": blocks,
        "unused": tuple(name for name, weight in trainable if id(weight) not in reached),
    }


def _first_pass(model: Any, size: int) -> tuple[Tensor, Tensor, list[str]]:
    """Return an input that the model accepts, its logits, and the weights in their order of use."""
    failures = []
    for channels in (3, 1):
        pixel_values = torch.rand(1, channels, size, size, generator=torch.Generator().manual_seed(0))
        pixel_values = pixel_values.to(next(model.parameters()))
        try:
            with _FirstUses(model) as uses:
                output = model(pixel_values)
        except Exception as error:  # a model refuses an input with an assertion, a ValueError or a failed operation
            failures.append(first_line(error))
            continue
        logits = getattr(output, "logits", None)
        if not isinstance(logits, Tensor) or logits.ndim != 2:
            raise MimicError(
                f"{type(model).__name__} gives no class scores; load it with AutoModelForImageClassification"
            )
        return pixel_values, logits, uses.order
    raise MimicError(f"{type(model).__name__} does not accept {size}x{size} images: {failures[0]}")


def _heads(model: nn.Module, matrices: list[str], pixel_values: Tensor, logits: Tensor) -> tuple[str, ...]:
    """Find the last layers whose biases move the logits one for one. Distilled models average two."""
    for count in (1, 2):
        heads = tuple(matrices[-count:])
        biases = {f"{name}.bias": getattr(model.get_submodule(name), "bias", None) for name in heads}
        raised = {name: bias + 1 for name, bias in biases.items() if bias is not None and len(bias) == logits.shape[1]}
        if len(raised) == count:
            with torch.no_grad():
                moved = torch.func.functional_call(model, raised, (pixel_values,)).logits - logits
            if torch.allclose(moved, torch.ones_like(moved), atol=0.1):
                return heads
    raise MimicError(f"{type(model).__name__} does not end in a linear layer with a bias, which calibration needs")


def _blocks(model: nn.Module, matrices: list[str], heads: tuple[str, ...]) -> tuple[str, ...]:
    """Return the innermost members of containers that hold several matrices; in a plain chain, the matrices."""
    members = [
        f"{parent}.{name}".lstrip(".")
        for parent, container in model.named_modules()
        if isinstance(container, _CONTAINERS)
        for name, _ in container.named_children()
    ]
    several = [name for name in members if sum(is_within(matrix, (name,)) for matrix in matrices) > 1]
    innermost = [name for name in several if not any(other.startswith(f"{name}.") for other in several)]
    return tuple(name for name in innermost if not is_within(heads[0], (name,))) or tuple(matrices[1:])


def _layers(order: list[str], blocks: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """Cut the weights before the first block and after each block. What lies between two belongs to the upper one."""
    places = [[index for index, name in enumerate(order) if is_within(name, (block,))] for block in blocks]
    if not places:
        return ()
    ends = sorted({min(map(min, places)), *(own[-1] + 1 for own in places)})
    return tuple(tuple(order[start:end]) for start, end in zip([0, *ends], ends, strict=False) if start < end)


def _leaves(output: Tensor) -> Iterator[Tensor]:
    """Yield the tensors that would get a gradient from the output."""
    waiting, seen = [output.grad_fn], set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
            if hasattr(node, "variable"):
                yield node.variable
