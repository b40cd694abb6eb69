import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage.feature import local_binary_pattern
from transformers import AutoModelForImageClassification

from modeling_mimic import LbpCnnConfig, MimicConfig, MultiGranularityConfig
from modeling_mimic.models.families.vit_mae import require_maskable
from modeling_mimic.models.modeling_lbp_cnn import CircularLbp
from modeling_mimic.models.modeling_multi_granularity import DetailLayer, RegionAttention
from modeling_mimic.training.runs.recipe import load_recipe


@pytest.fixture(scope="module")
def faces(ferplus):
    return ferplus[:40].images()[..., 0]


@pytest.mark.parametrize(("points", "radius"), [(4, 1), (6, 1), (8, 1), (8, 3), (16, 2.5), (24, 3)])
@pytest.mark.slow
def test_lbp_agrees_with_scikit_image_on_real_faces(faces, points, radius):
    ours = CircularLbp(points, radius)(torch.tensor(faces)[:, None].float())[:, 0].numpy().astype(int)
    theirs = np.stack([local_binary_pattern(face, points, radius) for face in faces]).astype(int)
    assert (ours == theirs).mean() > 0.98
    # The rest are ties with the centre, which scikit-image's rounding decides either way.
    for bit in range(points):
        image, row, column = np.nonzero((ours ^ theirs) >> bit & 1)
        angle = 2 * np.pi * bit / points
        places = [image, row - round(radius * np.sin(angle), 5), column + round(radius * np.cos(angle), 5)]
        samples = map_coordinates(faces.astype(float), places, order=1, mode="grid-constant")
        np.testing.assert_allclose(samples, faces[image, row, column], atol=2e-4)


def test_detail_layer_agrees_with_scipy_on_real_faces(faces):
    images = faces.astype(np.float32) / 255
    blurs = [images, *(gaussian_filter(images, (0, sigma, sigma), mode="nearest") for sigma in (1, 2, 4))]
    layer, batch = DetailLayer(MultiGranularityConfig(image_size=48)), torch.tensor(images)[:, None]
    for ours, theirs in zip(layer.levels(batch), blurs, strict=True):
        np.testing.assert_allclose(ours[:, 0], theirs, atol=1e-5)
    expected = images + 0.5 * (blurs[0] - blurs[1]) + 0.5 * (blurs[1] - blurs[2]) + 0.25 * (blurs[2] - blurs[3])
    np.testing.assert_allclose(layer(batch)[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("regions", [1, 4, 6, 8, 12, 16])
def test_each_region_is_scaled_by_one_weight_of_its_own(regions):
    torch.manual_seed(1)
    layer = RegionAttention(MultiGranularityConfig(regions=regions)).double()
    for weight in layer.score.parameters():
        weight.data.abs_()
    image = torch.rand(1, 1, 112, 112, dtype=torch.float64) + 0.1
    weights = (layer(image) / image).round(decimals=10).unique()
    assert len(weights) == regions and weights.min() > 0 and weights.max() < 1


@pytest.mark.parametrize(
    "config",
    [
        LbpCnnConfig(channels=[4] * 5, points=8, radius=3),
        LbpCnnConfig(channels=[4] * 5, use_lbp=False),
        LbpCnnConfig(channels=[4] * 5, bit_planes=True),
        MultiGranularityConfig(image_size=44),
        MultiGranularityConfig(image_size=44, normalise_features=True),
        MultiGranularityConfig(image_size=44, use_detail=False, use_regions=False, hidden_size=0),
    ],
)
def test_reloading_through_the_auto_classes_keeps_fixed_filters(tmp_path, config):
    model, pixels = AutoModelForImageClassification.from_config(config).eval(), torch.rand(2, 3, 44, 44)
    model.save_pretrained(tmp_path)
    reloaded = AutoModelForImageClassification.from_pretrained(tmp_path)
    assert model(pixels).logits.std() > 0
    torch.testing.assert_close(reloaded(pixels).logits, model(pixels).logits)


@pytest.mark.parametrize(
    ("build", "allowed"),
    [
        (lambda: MultiGranularityConfig(regions=5), "1, 4, 6, 8, 12, 16"),
        (lambda: LbpCnnConfig(points=0), "1 to 24"),
        (lambda: LbpCnnConfig(radius=30), "below half"),
        (lambda: MimicConfig(image_size=100), "multiple of the patch size, 16"),
        (lambda: MimicConfig(pooling="max"), "mean or class_token"),
        (lambda: require_maskable(224, 16, 1.0), "at most 0.995"),
    ],
)
def test_impossible_settings_are_refused_with_the_allowed_values(build, allowed):
    with pytest.raises(ValueError, match=allowed):
        build()


@pytest.mark.parametrize(("points", "radius"), [(1, 1), (6, 1), (8, 3), (24, 2.5)])
def test_bit_planes_hold_the_codes_whole(points, radius):
    grey = torch.randint(256, (2, 1, 44, 44), generator=torch.Generator().manual_seed(points)).float()
    config = LbpCnnConfig(channels=[4], points=points, radius=radius, bit_planes=True)
    planes = AutoModelForImageClassification.from_config(config).texture(grey).numpy()
    codes = CircularLbp(points, radius)(grey).numpy().astype(int)
    np.testing.assert_array_equal(planes, np.where(codes >> np.arange(points)[:, None, None] & 1, 1, -1))


def test_a_regions_weight_comes_from_the_mean_of_its_own_features():
    torch.manual_seed(0)
    layer, image = RegionAttention(MultiGranularityConfig(image_size=64, regions=4)), torch.randn(3, 1, 64, 64)
    for weight in layer.score.parameters():
        weight.data.abs_()
    lower_left = layer.convolution(image)[..., 8:, :8].mean(dim=(2, 3))
    torch.testing.assert_close(layer(image)[..., -1, 0], image[..., -1, 0] * layer.score(lower_left))


@pytest.mark.slow
def test_sgd_trains_the_multi_granularity_network_on_real_faces(ferplus):
    """Without the norm after pooling, most dense units die, and the loss stays near that of guessing."""
    faces = ferplus.split("train").labelled()[:640]
    pixels, labels = torch.tensor(faces.images()).permute(0, 3, 1, 2) / 255, torch.tensor(faces.labels)
    recipe = load_recipe("multi-granularity-paper", ["model.image_size=48"])
    torch.manual_seed(0)
    model, _ = recipe.model.build(faces.classes, grey=True)
    optimizer = torch.optim.SGD(model.parameters(), recipe.optimizer.learning_rate, recipe.optimizer.momentum)
    for batch in torch.arange(640).repeat(6).split(32):
        optimizer.zero_grad()
        model(pixels[batch], labels[batch]).loss.backward()
        optimizer.step()
    with torch.no_grad():
        alive = (model.features(pixels * 255) > 0).any(dim=0).float().mean()
        loss = model(pixels, labels).loss
    assert alive > 0.95 and loss < 0.8 * torch.distributions.Categorical(labels.bincount()).entropy()
