"""`TrainingArguments` whose defaults are the fast path."""

from dataclasses import dataclass, field

import torch
from transformers import TrainingArguments


@dataclass
class MSCLConfig(TrainingArguments):
    """`bf16` and `torch_compile` default to on where a GPU supports them."""

    per_device_train_batch_size: int = 64
    per_device_eval_batch_size: int = 128
    learning_rate: float = 5e-4
    weight_decay: float = 0.05
    warmup_steps: float = 0.1
    lr_scheduler_type: str = "cosine"
    max_grad_norm: float = 0.0
    logging_steps: float = 50
    save_total_limit: int | None = 2
    bf16: bool | None = field(default=None)
    torch_compile: bool | None = field(default=None)

    def __post_init__(self) -> None:
        on_gpu = torch.cuda.is_available() and not self.use_cpu
        self.use_cpu: bool = not on_gpu  # Apple's GPUs lack operations that the augmentation needs
        if self.bf16 is None:
            self.bf16 = on_gpu and not self.fp16 and torch.cuda.is_bf16_supported(including_emulation=False)
        if self.torch_compile is None:
            self.torch_compile = on_gpu
        super().__post_init__()
