"""The peer: a stock `Trainer` and ViT at their best, with per-image torchvision augmentation in loader workers."""

import os
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision.transforms import v2
from transformers import EvalPrediction, Trainer, TrainingArguments, ViTForImageClassification

from modeling_mimic.data.face_set import FaceSet
from modeling_mimic.models.configuration_mimic import vit_dimensions
from modeling_mimic.models.families.mimic import Mimic
from modeling_mimic.training.runs.recipe import Recipe


class Pictures(torch.utils.data.Dataset[dict[str, Any]]):
    """Decoded ahead and kept in memory, so that the peer pays for no decoding either."""

    def __init__(self, faces: FaceSet, steps: list[Any]) -> None:
        self.images, self.labels = [Image.fromarray(image) for image in faces.rgb()], faces.labels.tolist()
        self.transform = v2.Compose(steps)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {"pixel_values": self.transform(self.images[index]), "labels": self.labels[index]}


def accuracy(prediction: EvalPrediction) -> dict[str, float]:
    return {"accuracy": float((prediction.predictions.argmax(axis=1) == prediction.label_ids).mean())}


def build_stock_trainer(recipe: Recipe, faces: FaceSet, folder: Path, ours: Any, pretrained: bool) -> Trainer:
    """Match the recipe's ViT, and the steps, batch and schedule in `ours`, our trainer's arguments."""
    assert isinstance(recipe.model, Mimic)
    size, on_gpu = recipe.model.image_size, torch.cuda.is_available()
    options = {"num_labels": len(faces.classes), "image_size": size}
    if pretrained:
        model = ViTForImageClassification.from_pretrained(recipe.model.start, ignore_mismatched_sizes=True, **options)
    else:
        model = ViTForImageClassification(
            ViTForImageClassification.config_class(**vit_dimensions(recipe.model.size), **options)
        )
    finish = [
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
    augment = [
        v2.ColorJitter(0.4, 0.4),
        v2.RandomResizedCrop(size, (0.7, 1)),
        v2.RandomHorizontalFlip(),
        v2.RandomRotation(15),
    ]
    copied = (
        "max_steps",
        "per_device_train_batch_size",
        "per_device_eval_batch_size",
        "weight_decay",
        "warmup_steps",
        "lr_scheduler_type",
        "eval_steps",
        "use_cpu",
    )
    workers = max((os.cpu_count() or 1) - 2, 1) if on_gpu else 0
    args = TrainingArguments(
        str(folder),
        **{name: getattr(ours, name) for name in copied},
        learning_rate=2e-4,
        bf16=on_gpu,
        torch_compile=on_gpu,
        dataloader_num_workers=workers,
        dataloader_persistent_workers=workers > 0,
        dataloader_pin_memory=on_gpu,
        max_grad_norm=0,
        logging_nan_inf_filter=False,
        eval_strategy=ours.eval_strategy,
        disable_tqdm=True,
        report_to=[],
    )
    labelled = faces.split("train").labelled()
    # Whole batches only, against recompiling. `dataloader_drop_last` would drop validation images too.
    train = Pictures(
        labelled[len(labelled) % ours.per_device_train_batch_size :], [*augment, *finish, v2.RandomErasing(0.25)]
    )
    validation = Pictures(faces.split("validation").labelled(), [v2.Resize((size, size)), *finish])
    return Trainer(model, args, train_dataset=train, eval_dataset=validation, compute_metrics=accuracy)
