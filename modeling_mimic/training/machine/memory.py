"""How much memory a training has, and how many views can pass through the model at once in it."""

import ctypes
import os
import platform
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch
from torch import Tensor, nn

from ...errors import MimicError

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # from malloc.h
_USABLE_SHARE = 0.6  # of the free memory; the rest is for fragmentation, passing tensors and images kept on a GPU
_COPIES_OF_WEIGHTS = 4.5  # a gradient, its running sum, two moments and a bf16 copy
_COPIES_OF_IMAGES = 8  # while a batch is augmented
_FEWEST_VIEWS = 3  # so that no piece of a batch is a single view, which batch norm refuses
_CGROUPS = Path("/sys/fs/cgroup")
# For each version of control groups: the folder, and the files with the limit and the use.
_CGROUP_FILES = {
    "": ("", "memory.max", "memory.current"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
}


def reuse_freed_memory() -> None:
    """glibc hands large blocks back to the system, so each step would fault its activations in anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)


def free_bytes(device: torch.device) -> int:
    """Return what this process may still take. Ranks on one machine share its main memory."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    shared = min([psutil.virtual_memory().available, *_room_in_control_groups()])
    return min([shared // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), *_room_under_ulimit()])


def _room_in_control_groups() -> Iterator[int]:
    """Containers and cluster schedulers set limits that the machine's own figures do not show."""
    memberships = Path("/proc/self/cgroup")
    for controller, group in re.findall(r":(memory|):/(.*)", memberships.read_text() if memberships.exists() else ""):
        root, limit, used = _CGROUP_FILES[controller]
        for folder in (_CGROUPS / root / level for level in (Path(group), *Path(group).parents)):
            with suppress(OSError, ValueError):  # no such level in here, or the limit is `max`
                cache = re.findall(r"(?:in)?active_file (\d+)", (folder / "memory.stat").read_text())[-2:]
                yield int((folder / limit).read_text()) - int((folder / used).read_text()) + sum(map(int, cache))


def _room_under_ulimit() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        taken = process.memory_info()
        for kind, used in ((psutil.RLIMIT_AS, taken.vms), (psutil.RLIMIT_DATA, taken.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - used


def bytes_per_view(forward: Callable[[Tensor], object], view: Tensor) -> int:
    """Measure what autograd keeps for one more view."""

    def kept(views: int) -> int:
        storages: dict[int, Tensor] = {}  # held, so that no address is used twice

        def note(tensor: Tensor) -> None:
            storages[tensor.untyped_storage().data_ptr()] = tensor.detach()

        with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(note, lambda _: view):
            forward(view.repeat(views, 1, 1, 1))
        return sum(tensor.untyped_storage().nbytes() for tensor in storages.values())

    return max(kept(2) - kept(1), 1)


def views_that_fit(model: nn.Module, view: Tensor, view_bytes: int, batch_views: int, shards: int) -> int:
    """Return how many views may pass forward and backward at once. `shards` share the weights' copies."""
    free = free_bytes(view.device)
    weights = sum(weight.nbytes for weight in model.parameters() if weight.requires_grad) / shards
    fixed = _COPIES_OF_WEIGHTS * weights + _COPIES_OF_IMAGES * batch_views * view.nbytes
    if (least := 3 * weights + _FEWEST_VIEWS * view_bytes) > free:
        raise MimicError(
            f"training this model needs over {least / 1e9:.1f} GB more memory, and {max(free, 0) / 1e9:.1f} GB "
            "are free; choose a smaller model or input size"
        )
    return max(int((_USABLE_SHARE * free - fixed) / view_bytes), _FEWEST_VIEWS)
