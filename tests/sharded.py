"""Train, resume and save each kind of model, so that one launch under FSDP covers them all."""

import sys
from pathlib import Path

import torch
from accelerate.state import AcceleratorState, GradientState

from modeling_mimic import Augmentation, MSCLTrainer, Optimization
from modeling_mimic.training.runs.recipe import load_recipe

from .support import CLASSES, UNCHANGED, arguments, shape_dataset, tiny_mimic

TINY_MAE = ["model.start=null", "model.size=tiny", "model.image_size=32", "model.decoder_hidden_size=32"]
TINY_RESNET = ["model.name=resnet", "model.embedding_size=8", "model.hidden_sizes=[16,16]", "model.depths=[1,1]"]
RUNS = ("straight", "resumed")
CASES = {
    "mimic": (None, [], {}),
    "mimic-in-pieces": (None, [], {"views_per_pass": 3}),
    "mae": ("mae-pretrain", [*TINY_MAE, "model.decoder_num_hidden_layers=1"], {}),
    "resnet-bf16-muon": ("lbp-cnn", [*TINY_RESNET, "optimizer.name=muon"], {"bf16": True}),
    "lbp-cnn-bf16": ("lbp-cnn", ["model.channels=[8,8,8,8,8]", "model.hidden_size=16"], {"bf16": True}),
    "multi-granularity": ("multi-granularity", ["model.image_size=32"], {}),
}


def trainer_for(case, folder, batch_size):
    name, settings, options = CASES[case]
    common = {"max_steps": 2, "save_steps": 1, "warmup_steps": 0, "per_device_train_batch_size": batch_size}
    args = arguments(folder, **common | options, learning_rate=0.01)
    if name is None:
        plain = {"augmentation": Augmentation(**UNCHANGED), "optimization": Optimization("sgd")}
        return MSCLTrainer(tiny_mimic(drop_path_rate=0), args, shape_dataset(16), **plain)
    recipe = load_recipe(name, settings)
    torch.manual_seed(0)
    model, spec = recipe.model.build(list(CLASSES), grey=True)
    parts = {"objective": recipe.objective, "optimization": recipe.optimizer, "spec": spec}
    return MSCLTrainer(model, args, shape_dataset(16), **parts)


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        home = Path(sys.argv[1]) / case
        for run, checkpoint in zip(RUNS, (None, str(home / "straight" / "checkpoint-1")), strict=True):
            trainer = trainer_for(case, home / run, 4)
            trainer.train(checkpoint)
            assert any(hasattr(weight, "to_local") for weight in trainer.model.parameters())
            trainer.save_model(home / run / "model")
            logits = trainer.predict(shape_dataset(7)).predictions
            if trainer.is_world_process_zero():
                torch.save(torch.from_numpy(logits), home / run / "logits.pt")
            trainer.accelerator.wait_for_everyone()
            AcceleratorState._reset_state()  # the next trainer may have another precision
            GradientState._reset_state()
    torch.distributed.destroy_process_group()
