import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForImageClassification, BeitForImageClassification, ViTMAEModel

from modeling_mimic import MimicConfig, MimicError, MimicForImageClassification
from modeling_mimic.artifacts.folder import locate
from modeling_mimic.artifacts.preprocessing import Preprocessing
from modeling_mimic.models.families import spec_of
from modeling_mimic.models.families.vit_mae import VitMae, sine_positions
from modeling_mimic.models.loading import read_weights
from modeling_mimic.models.saving import save_published

from .support import tiny_mimic, tiny_vit

pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def downloaded(name):
    try:
        return locate(name)
    except MimicError as error:
        pytest.skip(str(error))


def shaken(model):
    for weight in model.parameters():
        weight.add_(torch.randn_like(weight) * 0.2)
    return model.eval()


def hidden_states(model, pixels):
    return model.eval().norm(model.encoder(pixels))


@pytest.mark.slow
def test_real_mae_weights_give_stock_hidden_states(portrait):
    folder, pixels = downloaded("facebook/vit-mae-base"), torch.from_numpy(Preprocessing(224)([portrait]))
    stock = ViTMAEModel.from_pretrained(folder, mask_ratio=0.0)(pixels, noise=torch.arange(196.0)[None])
    ours = hidden_states(MimicForImageClassification.from_encoder(folder), pixels)
    torch.testing.assert_close(ours, stock.last_hidden_state, atol=1e-3, rtol=1e-3)


def test_new_mae_has_the_position_embeddings_of_the_real_one():
    real = read_weights(downloaded("facebook/vit-mae-base"))
    torch.testing.assert_close(sine_positions(14, 768), real["vit.embeddings.position_embeddings"], atol=1e-5, rtol=0)
    new = VitMae(name="vit_mae", size="tiny", decoder_num_hidden_layers=1).build([], grey=False)[0]
    torch.testing.assert_close(new.decoder.decoder_pos_embed.data, real["decoder.decoder_pos_embed"], atol=1e-5, rtol=0)


def test_real_timm_weights_give_timm_hidden_states(portrait):
    import timm

    folder, pixels = (
        downloaded("timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"),
        torch.from_numpy(Preprocessing(224)([portrait])),
    )
    reference = timm.create_model("vit_tiny_patch16_224").eval()
    reference.load_state_dict(read_weights(folder))
    ours = hidden_states(MimicForImageClassification.from_encoder(folder), pixels)
    torch.testing.assert_close(ours, reference.forward_features(pixels), atol=1e-3, rtol=1e-3)


def test_stock_vit_loads_exactly_and_at_other_sizes(tmp_path):
    stock, pixels = shaken(tiny_vit()), torch.randn(2, 3, 32, 32)
    stock.save_pretrained(tmp_path)
    ours = hidden_states(MimicForImageClassification.from_encoder(tmp_path), pixels)
    torch.testing.assert_close(ours, stock.vit(pixels).last_hidden_state, atol=1e-4, rtol=1e-4)
    larger = MimicForImageClassification.from_encoder(tmp_path, image_size=56)
    assert larger.encoder(torch.randn(1, 3, 56, 56)).shape == (1, 50, 32)


@pytest.mark.parametrize("lost", ["1.output.dense.bias", "0.attention.attention.value.weight", "position_embeddings"])
def test_a_missing_encoder_weight_is_an_error(tmp_path, lost):
    tiny_vit().save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file(
        {name: value.clone() for name, value in weights.items() if not name.endswith(lost)},
        tmp_path / "model.safetensors",
    )
    with pytest.raises(MimicError, match="encoder weight"):
        MimicForImageClassification.from_encoder(tmp_path)


@pytest.mark.parametrize("pooling", ["mean", "class_token"])
def test_published_form_is_a_stock_beit_with_the_same_logits(tmp_path, pooling):
    model, pixels = shaken(tiny_mimic(pooling=pooling)), torch.randn(3, 3, 32, 32)
    save_published(model, spec_of(model), model.state_dict(), tmp_path)
    stock, report = BeitForImageClassification.from_pretrained(tmp_path, output_loading_info=True)
    assert not report["missing_keys"] and not report["unexpected_keys"]
    torch.testing.assert_close(stock(pixels).logits, model(pixels).logits, atol=1e-4, rtol=1e-4)
    assert json.loads((tmp_path / "config.json").read_text())["problem_type"] == "single_label_classification"
    with pytest.raises(MimicError, match="from_encoder"):
        MimicForImageClassification.from_pretrained(tmp_path)
    again = MimicForImageClassification.from_encoder(tmp_path)
    torch.testing.assert_close(hidden_states(again, pixels), hidden_states(model, pixels), atol=1e-4, rtol=1e-4)


def test_a_model_trained_on_grey_reads_colour_as_grey(tmp_path):
    model, colour = shaken(tiny_mimic(num_channels=1)), torch.randn(2, 3, 32, 32)
    save_published(model, spec_of(model), model.state_dict(), tmp_path)
    grey = (colour * torch.tensor([0.299, 0.587, 0.114]).view(3, 1, 1)).sum(1, keepdim=True)
    published = AutoModelForImageClassification.from_pretrained(tmp_path)
    torch.testing.assert_close(published(colour).logits, model(grey).logits, atol=1e-4, rtol=1e-4)


def test_auto_classes_reload_our_own_form(tmp_path):
    model, pixels = shaken(tiny_mimic()), torch.randn(2, 3, 32, 32)
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(
        AutoModelForImageClassification.from_pretrained(tmp_path)(pixels).logits, model(pixels).logits
    )


def test_sizes_have_the_published_numbers_of_weights():
    with torch.device("meta"):
        encoders = [
            MimicForImageClassification(MimicConfig.of_size(size)).encoder for size in ("tiny", "base", "large")
        ]
    assert [round(sum(weight.numel() for weight in encoder.parameters()) / 1e6) for encoder in encoders] == [6, 86, 303]
