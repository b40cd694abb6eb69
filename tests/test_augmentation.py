import colorsys
import io

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from modeling_mimic import Augmentation
from modeling_mimic.training.inputs.batches import EpochSampler
from modeling_mimic.training.inputs.degradation import blur, compress, turn_hue

from .support import UNCHANGED


def test_with_everything_off_a_view_is_the_resized_image(portrait):
    face = np.array(Image.fromarray(portrait).resize((48, 48)))
    view, _ = Augmentation(**UNCHANGED)(torch.tensor(face)[None], torch.ones(1, 1), 96)
    expected = np.asarray(Image.fromarray(face).resize((96, 96), Image.Resampling.BILINEAR))
    assert np.abs(view[0].permute(1, 2, 0).numpy() * 255 - expected).max() <= 1.01


@pytest.mark.parametrize("cutmix", [0, 1])
@pytest.mark.parametrize("views", [1, 2])
def test_a_mixed_label_is_the_share_of_each_image(cutmix, views):
    torch.manual_seed(0)
    labels = torch.arange(64) % 2
    stored = (255 * labels).byte().view(-1, 1, 1, 1).expand(-1, 24, 24, 1)
    images, targets = Augmentation(**UNCHANGED | {"mix": 1, "cutmix": cutmix, "views": views})(
        stored, torch.eye(2)[labels], 32
    )
    torch.testing.assert_close(images.mean(dim=(1, 2, 3)), targets[:, 1])
    torch.testing.assert_close(targets.sum(dim=1), torch.ones(64 * views))
    assert 0.15 < targets[:, 1].std() < 0.3  # Beta(2, 2) has 0.22


@pytest.mark.parametrize("channels", [1, 3])
def test_everything_on_stays_in_range_and_never_reads_a_value_back(channels, request):
    everything = Augmentation(views=2, aspect=1.3, saturation=0.4, hue=0.1, grey=0.3, dim=0.5, blur=0.5, jpeg=0.5)
    stored, targets = torch.randint(0, 256, (8, 44, 44, channels), dtype=torch.uint8), torch.eye(8)
    images, _ = everything(stored, targets, 48)
    assert images.min() >= 0 and images.max() <= 1 + 1e-6 and not torch.equal(images[:8], images[8:])
    request.getfixturevalue("meta_tensors")
    assert everything(stored.to("meta"), targets.to("meta"), 48)[0].shape == (16, channels, 48, 48)


def test_degradations_agree_with_references(portrait):
    grey = Image.fromarray(portrait).convert("L").resize((48, 48))
    image = torch.tensor(np.array(grey))[None, None] / 255
    np.testing.assert_allclose(
        blur(image, torch.tensor([1.0]))[0, 0, 5:-5, 5:-5], gaussian_filter(image[0, 0], 1)[5:-5, 5:-5], atol=1e-3
    )
    grey.save(file := io.BytesIO(), "JPEG", quality=50)
    real_loss = np.abs(np.asarray(Image.open(file)) / 255 - image[0, 0].numpy()).mean()
    assert (compress(image, torch.tensor([0.05])) - image).abs().mean() == pytest.approx(real_loss, rel=0.4)
    turned = turn_hue(torch.tensor([1.0, 0, 0]).view(1, 3, 1, 1), torch.tensor(1 / 3))
    assert turned.flatten().tolist() == pytest.approx(colorsys.hsv_to_rgb(1 / 3, 1, 1), abs=1e-6)


@pytest.mark.parametrize("count", [3, 37, 64])
def test_ranks_share_out_every_image_in_full_batches(count):
    drawn = np.array([list(EpochSampler(np.zeros(count, int), 8, 0, 0, rank, 2, lambda _: 0)) for rank in range(2)])
    times = np.bincount(drawn.ravel(), minlength=count)
    assert drawn.shape[2] == 8 and times.min() >= 1 and times.max() - times.min() <= 1


def test_class_balance_draws_rare_classes_as_often():
    labels = np.array([0] * 1900 + [1] * 100)
    assert labels[np.array(list(EpochSampler(labels, 50, 1, 0, 0, 1, lambda _: 0)))].mean() == pytest.approx(
        0.5, abs=0.04
    )
