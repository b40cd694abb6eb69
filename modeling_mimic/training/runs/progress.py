"""Progress on standard error. The Trainer's own callbacks print to standard output, which is for results."""

import sys
from typing import Any

from tqdm import tqdm
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerCallback


class Progress(TrainerCallback):
    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        hidden = None if state.is_world_process_zero else True  # None: shown on a terminal only
        self.bar = tqdm(total=state.max_steps, initial=state.global_step, unit=" steps", disable=hidden, leave=False)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        shown = {name: f"{value:.4g}" for name, value in logs.items() if name.endswith(("loss", "accuracy", "recall"))}
        if "loss" in logs and not self.bar.disable:
            self.bar.set_postfix(shown)
        elif state.is_world_process_zero:
            figures = ", ".join(f"{name} {value}" for name, value in shown.items())
            tqdm.write(f"step {state.global_step}/{state.max_steps}: {figures}", file=sys.stderr)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()


def show_progress(trainer: Trainer) -> None:
    trainer.remove_callback(PrinterCallback)
    trainer.remove_callback(ProgressCallback)
    trainer.add_callback(Progress)
