"""Muon (Jordan et al., 2024): momentum whose update to each weight matrix is made nearly orthogonal.

`torch.optim.Muon` takes no convolution kernels and computes in bfloat16, which most CPUs only emulate.
"""

from typing import Any

import torch
from torch import Tensor

_POLYNOMIAL = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_MOMENTUM = 0.9
_ADAMW_UPDATE_SIZE = 0.2  # root mean square; matching it lets both kinds of weight share a learning rate


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push all singular values towards 1 by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.AdamW):
    """Updates the groups marked `orthogonal` by Muon and the others by AdamW."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"] if group["orthogonal"] else []:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                self.state[weight].setdefault("step", torch.zeros(()))  # AdamW's loader expects one
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalise(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                rate = group["lr"] * _ADAMW_UPDATE_SIZE * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.reshape_as(weight), alpha=rate)
                weight.grad = None  # AdamW passes over weights without a gradient
        return super().step(closure)
