"""One step of plain SGD at rate 1, so that the change in the weights is the gradient. It can run on several ranks."""

import sys

import torch

from modeling_mimic import MSCL, Augmentation, MSCLConfig, MSCLTrainer, Optimization

from .support import UNCHANGED, shape_dataset, tiny_mimic


def gradient(folder, batch_size, accumulation=1, weight=1.0, **settings):
    model = tiny_mimic(drop_path_rate=0)
    args = MSCLConfig(
        str(folder),
        max_steps=1,
        per_device_train_batch_size=batch_size,
        gradient_accumulation_steps=accumulation,
        learning_rate=1,
        weight_decay=0,
        warmup_steps=0,
        save_strategy="no",
        use_cpu=True,
        **settings,
    )
    options = {"augmentation": Augmentation(**UNCHANGED), "optimization": Optimization("sgd", 1, 0)}
    trainer = MSCLTrainer(model, args, shape_dataset(16), objective=MSCL(weight=weight), **options)
    before = torch.cat([parameter.detach().flatten() for parameter in model.parameters()])
    trainer.train()
    change = before - torch.cat([parameter.detach().flatten() for parameter in model.parameters()])
    return {
        "gradient": change,
        "logits": torch.from_numpy(trainer.predict(shape_dataset(7)).predictions),
        "ranks": args.world_size,
    }


if __name__ == "__main__":
    result = gradient(sys.argv[1], 8)
    if torch.distributed.get_rank() == 0:
        torch.save(result, f"{sys.argv[1]}/result.pt")
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
