"""Layers that are tuned for a CPU compute what torch's own do, gradients too."""

import copy

import pytest
import torch
from torch import nn

from modeling_mimic.training.machine.batch_norm import tune_batch_norms
from modeling_mimic.training.machine.convolutions import tune_convolutions
from modeling_mimic.training.runs.recipe import load_recipe

CPU = torch.device("cpu")


def tuned(model):
    model = copy.deepcopy(model)
    tune_convolutions(model, CPU, channels_last=True)
    tune_batch_norms(model, CPU)
    return model


def outcome(layer, maps, bf16=False):
    """Return the output, every gradient and the running statistics, and the operations that computed them."""
    maps = maps.clone(memory_format=torch.channels_last).requires_grad_()
    with torch.autocast("cpu", enabled=bf16):
        output = layer(maps)
    steps = {type(node).__name__ for node in graph_of(output.grad_fn)}
    (output * torch.arange(output.numel()).sin().view(output.shape) + output.square() / 10).sum().backward()
    return [output, *(weight.grad for weight in layer.parameters()), *layer.buffers(), maps.grad], steps


def graph_of(node):
    found, waiting = set(), [node]
    while waiting:
        found.add(node := waiting.pop())
        waiting += [each for each, _ in node.next_functions if each is not None and each not in found]
    return found


def assert_near(ours, theirs, tolerance):
    for own, other in zip(ours, theirs, strict=True):
        assert (own.double() - other).norm() <= tolerance * other.double().norm()


@pytest.mark.parametrize(
    ("shape", "side", "bf16", "step", "tolerance"),
    [
        ({"kernel_size": 1, "stride": 2}, 9, False, "AvgPool2DBackward0", 1e-6),
        ({"kernel_size": 1, "stride": (3, 2)}, 8, False, "AvgPool2DBackward0", 1e-6),
        ({"kernel_size": 5, "groups": 6, "stride": 2}, 9, True, "ConvolutionBackward0", 1e-6),  # it stays in float32
        ({"kernel_size": 3, "padding": 1}, 1, True, "AddmmBackward0", 1e-2),
        ({"kernel_size": 3, "padding": 1}, 2, True, "AddmmBackward0", 1e-2),
        ({"kernel_size": 3, "padding": 1, "bias": False}, 2, True, "MmBackward0", 1e-2),
    ],
)
def test_convolutions(shape, side, bf16, step, tolerance):
    torch.manual_seed(0)
    layer, maps = nn.Conv2d(6, 12, **shape), torch.randn(4, 6, side, side)
    ours, steps = outcome(tuned(layer), maps, bf16)
    assert step in steps
    assert_near(ours, outcome(layer.double(), maps.double())[0], tolerance)


@pytest.mark.parametrize("shape", [(8, 8, 64, 64), (7, 16, 53, 47), (9, 3, 101, 98), (6, 12, 62, 62), (30, 1, 96, 96)])
@pytest.mark.parametrize(("kind", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 2e-2)])
def test_narrow_batch_norms(shape, kind, tolerance):
    torch.manual_seed(0)
    layer = nn.BatchNorm2d(shape[1], momentum=0.3)
    nn.init.normal_(layer.weight), nn.init.normal_(layer.bias)
    # The columns differ in their means, as do the pixels that one wide pixel joins.
    maps = (torch.randn(shape) + torch.arange(shape[3]) % 4 + 3 * torch.randn(shape[1], 1, 1)).to(kind)
    ours, steps = outcome(tuned(layer), maps)
    assert "_NormaliseBackward" in steps
    assert_near(ours, outcome(layer.double(), maps.double())[0], tolerance)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "bf16", "least_cosine"),
    [("multi-granularity", False, 0.9999), ("multi-granularity", True, 0.9), ("lbp-cnn", True, 0.9)],
)
def test_the_small_models_get_the_plain_gradient(recipe, bf16, least_cosine):
    """Rounding changes which value wins a max-pool here and there, so bf16 agrees only roughly."""

    def gradient(model, bf16):
        torch.manual_seed(1)
        with torch.autocast("cpu", enabled=bf16):
            model(pixels, torch.arange(16) % 7).loss.backward()
        return torch.cat([weight.grad.flatten() for weight in model.parameters()])

    torch.manual_seed(0)
    model, spec = load_recipe(recipe).model.build(list("abcdefg"), grey=True)
    pixels = torch.rand(16, 1, *[spec.preprocessing.size] * 2)
    assert torch.cosine_similarity(gradient(tuned(model), bf16), gradient(model, False), dim=0) > least_cosine
