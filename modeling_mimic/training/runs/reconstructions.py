"""A picture of what masked pre-training has learnt: originals, what the model saw, and what it drew."""

from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ...data.streaming import ImageStream
from ..inputs.pixels import per_channel, plain_view, standardise
from ..trainer import MSCLTrainer

_COLUMNS = 8


@torch.no_grad()
def save_reconstructions(trainer: MSCLTrainer, path: Path) -> None:
    shown = trainer.eval_dataset or trainer.train_dataset
    stored = (
        np.stack(list(islice(shown.images(), _COLUMNS)))
        if isinstance(shown, ImageStream)
        else shown[:_COLUMNS].images()
    )
    model, preprocessing, device = trainer.model.eval(), trainer.preprocessing, trainer.args.device
    pixel_values = standardise(plain_view(torch.from_numpy(stored), preprocessing, device), preprocessing, 3)
    output = model(pixel_values)
    patches, drawn, hidden = model.patchify(pixel_values), output.logits.float(), output.mask[..., None].bool()
    if model.config.norm_pix_loss:
        drawn = drawn * patches.std(dim=-1, keepdim=True) + patches.mean(dim=-1, keepdim=True)
    rows = torch.cat(
        [model.unpatchify(row) for row in (patches, patches * ~hidden, torch.where(hidden, drawn, patches))], dim=2
    )
    rows = rows * per_channel(preprocessing.std, device) + per_channel(preprocessing.mean, device)
    if trainer.is_world_process_zero():
        sheet = torch.cat(rows.unbind(), dim=2).clamp(0, 1).mul(255).round().byte()
        Image.fromarray(sheet.permute(1, 2, 0).cpu().numpy()).save(path)
