"""`TrainingArguments` whose defaults are the fast path."""

import os
from dataclasses import dataclass, field

import torch
from transformers import TrainingArguments

from .machine.precision import can_compile, launcher_precision


@dataclass
class MSCLConfig(TrainingArguments):
    """Precision and compilation default to the fastest that the machine has. The launcher's precision comes first."""

    per_device_train_batch_size: int = 64
    per_device_eval_batch_size: int = 128
    learning_rate: float = 5e-4
    weight_decay: float = 0.05
    warmup_steps: float = 0.1
    lr_scheduler_type: str = "cosine"
    max_grad_norm: float = 0.0
    logging_steps: float = 50
    save_total_limit: int | None = 2
    bf16: bool | None = field(default=None, metadata={"help": "Default: on a GPU that has it."})
    cpu_bf16: bool | None = field(
        default=None, metadata={"help": "Train, but do not evaluate, in bf16 on a CPU. Default: where it is faster."}
    )
    torch_compile: bool | None = field(default=None, metadata={"help": "Default: on a GPU that can."})
    views_per_pass: int | None = field(
        default=None, metadata={"help": "Split larger batches, to save memory. Default: as many as fit."}
    )

    def __post_init__(self) -> None:
        on_gpu = torch.cuda.is_available() and not self.use_cpu
        self.use_cpu: bool = not on_gpu  # Apple's GPUs lack operations that the augmentation needs
        self._choose_precision(on_gpu)
        if self.torch_compile is None:
            self.torch_compile = on_gpu
        if self.torch_compile and not can_compile(
            torch.device("cuda" if on_gpu else "cpu", int(os.environ.get("LOCAL_RANK", 0)))
        ):
            self.torch_compile, self.torch_compile_mode, self.torch_compile_backend = False, None, None
        super().__post_init__()

    def _choose_precision(self, on_gpu: bool) -> None:
        launched = launcher_precision()
        self.fp16: bool
        if self.bf16 is None and not self.fp16 and launched is None:
            self.bf16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
            return
        if self.bf16 is None and not self.fp16:
            self.bf16, self.fp16 = launched == "bf16", launched == "fp16"
        self.bf16, self.cpu_bf16 = bool(self.bf16), bool(self.cpu_bf16)
