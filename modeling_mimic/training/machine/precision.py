"""Which precision a machine trains in, and whether it can compile."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...errors import first_line
from ...models.spec import ModelSpec

logger = logging.getLogger(__name__)


def trains_on_cpu() -> bool:
    return not torch.cuda.is_available()


def launcher_precision() -> str | None:
    """Return `fp16`, `bf16` or `no` if `accelerate launch` was told one."""
    stated = os.environ.get("ACCELERATE_MIXED_PRECISION")
    if stated != "no":
        return stated
    # The launcher also passes on `no` when it was told nothing; only its own arguments show the difference.
    with suppress(psutil.Error):
        words = psutil.Process(os.getppid()).cmdline()
        if any(word.replace("-", "_").startswith("__mixed_precision") for word in words):
            return stated
    return None


def cpu_has_bf16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def gains_from_cpu_bf16(model: Any, spec: ModelSpec) -> bool:
    large_enough = sum(weight.numel() for weight in model.parameters()) >= spec.fewest_bf16_weights
    return spec.faster_in_cpu_bf16 and large_enough and cpu_has_bf16()


@contextmanager
def cpu_bf16(enabled: bool) -> Iterator[None]:
    """Compute in bf16 on the CPU. The weights stay in float32."""
    if not enabled:
        yield
        return
    # Plain products in bf16 take a third of the fused attention's time. The switch is for CPUs too, despite its name.
    switches = torch.backends.cuda
    before = switches.fp16_bf16_reduction_math_sdp_allowed()
    switches.allow_fp16_bf16_reduction_math_sdp(True)
    try:
        with torch.autocast("cpu", torch.bfloat16), sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        switches.allow_fp16_bf16_reduction_math_sdp(before)


def can_compile(device: torch.device) -> bool:
    """Try it, since it may fail for want of Triton, a C compiler or a recent enough GPU."""
    try:
        torch.compile(lambda values: values.sin() + 1)(torch.ones(8, device=device))
    except Exception as error:  # each missing part raises its own
        logger.warning("this machine cannot compile, so the model trains uncompiled: %s", first_line(error))
        return False
    return True
