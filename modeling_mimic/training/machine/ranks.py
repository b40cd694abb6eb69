"""Starting the ranks together, and letting them wait for one another's data."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from accelerate import PartialState
from torch import distributed as dist
from transformers import TrainingArguments

from .precision import trains_on_cpu

_LONGEST_PREPARATION = timedelta(days=7)


def join_ranks() -> PartialState:
    """The first call sets the timeout of every later collective, so it passes on the Trainer's."""
    return PartialState(cpu=trains_on_cpu(), timeout=timedelta(seconds=TrainingArguments.ddp_timeout))


@contextmanager
def at_each_ranks_own_pace() -> Iterator[None]:
    """End when every rank is through the block, though one decodes for hours and another reads its cache."""
    if join_ranks().num_processes == 1:
        yield
        return
    patient: Any = dist.new_group(timeout=_LONGEST_PREPARATION)
    dist.barrier(patient)  # NCCL connects at the first use, and that step has the ordinary timeout
    yield
    dist.barrier(patient)
    dist.destroy_process_group(patient)
