import math
from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F

from modeling_mimic.training.losses import disagreement_loss, distillation_loss, mscl_loss
from modeling_mimic.training.objectives import Batch, MirrorConsistency


def by_loops(projections, is_positive, temperature):
    units = [[value / math.hypot(*row) for value in row] for row in projections.tolist()]
    terms = []
    for anchor, unit in enumerate(units):
        others = [index for index in range(len(units)) if index != anchor]
        strength = {
            other: math.exp(sum(a * b for a, b in zip(unit, units[other], strict=True)) / temperature)
            for other in others
        }
        if positives := [other for other in others if is_positive(anchor, other)]:
            terms.append(
                -sum(math.log(strength[other] / sum(strength.values())) for other in positives) / len(positives)
            )
    return sum(terms) / len(terms)


@pytest.mark.parametrize("seed", range(8))
def test_mscl_agrees_with_a_loop_by_loop_calculation(seed):
    torch.manual_seed(seed)
    projections, targets, threshold = torch.randn(14, 6), (2 * torch.randn(14, 4)).softmax(1), 0.2 + seed / 12

    def close(one, other):
        return (
            sum(abs(a - b) for a, b in zip(targets[one].tolist(), targets[other].tolist(), strict=True)) / 2
            <= threshold
        )

    assert mscl_loss(projections, targets, 0.07, threshold).item() == pytest.approx(
        by_loops(projections, close, 0.07), rel=1e-5
    )


@pytest.mark.parametrize("threshold", [0, 0.5, 0.99])
def test_one_hot_labels_give_the_supervised_contrastive_loss(threshold):
    torch.manual_seed(0)
    projections, labels = torch.randn(12, 5), torch.tensor([0, 1, 2, 0, 1, 2, 0, 0, 1, 3, 2, 2])
    expected = by_loops(projections, lambda one, other: labels[one] == labels[other], 0.1)
    assert mscl_loss(projections, F.one_hot(labels), 0.1, threshold).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("labels", [[0], [0, 1, 2], [0, 0, 1]])
def test_loss_and_gradient_are_finite_without_positives(dtype, labels):
    projections = (torch.randn(len(labels), 8) * 300).to(dtype).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        loss = mscl_loss(projections, F.one_hot(torch.tensor(labels), 3), 0.01)
    loss.backward()
    assert loss.isfinite() and projections.grad.isfinite().all()


def test_distillation_is_the_scaled_divergence():
    student, teacher = torch.tensor([[0.0, 0.0]]), torch.tensor([[2 * math.log(3), 0.0]])
    assert distillation_loss(student, teacher, 2).item() == pytest.approx(
        4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    )


def test_disagreement_is_the_mean_of_both_divergences():
    first, second = torch.randn(2, 5, 4, generator=torch.Generator().manual_seed(0))
    one, other = (torch.distributions.Categorical(logits=logits) for logits in (first, second))
    expected = (torch.distributions.kl_divergence(one, other) + torch.distributions.kl_divergence(other, one)) / 2
    torch.testing.assert_close(disagreement_loss(first, second), expected.mean())
    assert disagreement_loss(first[:0], second[:0]) == 0


@pytest.mark.parametrize(("progress", "views"), [(0.4, 4), (0.5, 6)])
def test_mirror_consistency_begins_when_asked_and_spares_a_symmetric_model(progress, views):
    pixels = torch.rand(4, 1, 2, 2, generator=torch.Generator().manual_seed(0))
    batch, seen = Batch(pixels, pixels, torch.eye(4)[:, :2], progress), []

    def penalty(read):
        def model(images):
            seen.append(len(images))
            return SimpleNamespace(logits=read(images[:, 0]))

        return MirrorConsistency(share=0.5, after=0.5)(model, batch)["mirror"]

    assert penalty(lambda image: image.sum(dim=2)) == 0
    assert (penalty(lambda image: image[..., 0]) > 0) == (views > 4) and seen == [views, views]
