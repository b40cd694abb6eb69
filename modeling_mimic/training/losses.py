"""Losses. They see tensors only."""

import torch
from torch import Tensor
from torch import distributed as dist
from torch.nn import functional as F

_ROUNDING = 1e-6  # so that a distance exactly at the threshold counts as within it


def mscl_loss(projections: Tensor, targets: Tensor, temperature: float = 0.07, threshold: float = 0.5) -> Tensor:
    """The mix-supervised contrastive loss of [n, width] projections and [n, classes] label distributions.

    Two samples are a positive pair when the total variation distance of their labels is within `threshold`.
    Anchors without a positive are left out of the mean.
    """
    with torch.autocast(projections.device.type, enabled=False):
        unit, targets = F.normalize(projections.float(), dim=1), targets.float()
        itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
        distances = 0.5 * (targets[:, None] - targets[None]).abs().sum(dim=2)
        positives = (distances <= threshold + _ROUNDING) & ~itself
        log_shares = (unit @ unit.T / temperature).masked_fill(itself, torch.finfo(torch.float32).min).log_softmax(1)
        counts = positives.sum(dim=1)
        per_anchor = -log_shares.masked_fill(~positives, 0).sum(dim=1) / counts.clamp(min=1)
        return per_anchor.sum() / (counts > 0).sum().clamp(min=1)


def distillation_loss(logits: Tensor, teacher_logits: Tensor, temperature: float) -> Tensor:
    """KL divergence of the softened scores, scaled so that its gradient does not shrink with the temperature."""
    student, teacher = (F.log_softmax(values.float() / temperature, dim=1) for values in (logits, teacher_logits))
    return F.kl_div(student, teacher, reduction="batchmean", log_target=True) * temperature**2


def disagreement_loss(logits: Tensor, other_logits: Tensor) -> Tensor:
    """The mean of both KL divergences between two [n, classes] sets of scores; 0 where n is 0."""
    first, second = (F.log_softmax(values.float(), dim=1) for values in (logits, other_logits))
    return 0.5 * ((first.exp() - second.exp()) * (first - second)).sum() / max(len(logits), 1)


def feature_loss(projections: Tensor, teacher_features: Tensor) -> Tensor:
    """Squared error to the teacher's [n, width] features, each row standardised so that any teacher weighs the same."""
    return F.mse_loss(projections.float(), F.layer_norm(teacher_features.float(), teacher_features.shape[1:]))


def across_ranks(local: Tensor) -> Tensor:
    """Join every rank's rows, for a loss that each rank then computes whole.

    Each rank back-propagates through its own rows only and DDP averages the ranks, so those gradients are
    multiplied by the number of ranks to give the gradient of one process on the joined batch.
    """
    if not (dist.is_available() and dist.is_initialized()):
        return local
    ranks, values = dist.get_world_size(), local.detach().contiguous()
    parts = [torch.empty_like(values) for _ in range(ranks)]
    dist.all_gather(parts, values)
    parts[dist.get_rank()] = values + ranks * (local - values)
    return torch.cat(parts)
