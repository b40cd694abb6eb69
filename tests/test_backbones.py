"""Models that are not ours: any transformers or timm classifier or bare encoder."""

import dataclasses
import json
from typing import Literal

import numpy as np
import pytest
import timm
import torch
import transformers
from pydantic.dataclasses import dataclass
from scipy.special import softmax
from transformers import AutoImageProcessor, AutoModelForImageClassification, BitImageProcessor

from modeling_mimic import Analyzer, Distillation, MimicError, MSCLTrainer, Optimization
from modeling_mimic.artifacts.preprocessing import Preprocessing
from modeling_mimic.hub.exporting import export
from modeling_mimic.models.families import Auto, spec_of
from modeling_mimic.models.families.family import Family
from modeling_mimic.models.saving import publish_unchanged
from modeling_mimic.models.spec import ModelSpec
from modeling_mimic.options import STRICT

from .support import CLASSES, arguments, pipeline_scores, shape_dataset, tiny_mimic

pytestmark = pytest.mark.slow

_TRANSFORMER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 56}
STOCK = {
    "dinov2": ("Dinov2Model", _TRANSFORMER),
    "deit": ("DeiTForImageClassificationWithTeacher", {**_TRANSFORMER, "patch_size": 14, "intermediate_size": 32}),
    "swin": ("SwinModel", {"embed_dim": 8, "depths": [2, 2], "num_heads": [1, 2], "image_size": 56}),
    "convnext": ("ConvNextForImageClassification", {"hidden_sizes": [8, 16, 16, 32], "depths": [1, 1, 2, 1]}),
}
TIMM = ("test_resnet", "test_vit", "test_efficientnet")  # heads named fc, head and classifier


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """Return a function that gives the folder of a small model with random weights."""
    home = tmp_path_factory.mktemp("backbones")

    def folder(name):
        torch.manual_seed(0)
        if name in TIMM:
            timm.models.save_for_hf(timm.create_model(name), home / name, safe_serialization=True)
        else:
            model_class = getattr(transformers, STOCK[name][0])
            model_class(model_class.config_class(**STOCK[name][1])).save_pretrained(home / name)
        return home / name

    return folder


def require_pipeline_to_agree(trainer, folder):
    data = shape_dataset(6, seed=1)
    trainer.publish_to(folder)  # as `save_model`, without the slow export
    expected = softmax(trainer.predict(data).predictions, axis=1)
    assert expected.std(axis=0).max() > 1e-3
    np.testing.assert_allclose(pipeline_scores(folder, data["image"], CLASSES), expected, atol=1e-4)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("name", [*STOCK, *TIMM])
def test_mscl_trains_a_backbone_and_pipeline_gives_the_trainers_probabilities(tmp_path, backbone, name, grey):
    size = {"swin": 56, "dinov2": 42, "deit": 42}.get(name, 48)
    model, spec = Auto(name="auto", start=str(backbone(name)), image_size=size).build(list(CLASSES), grey)
    args = arguments(tmp_path, max_steps=12, learning_rate=5e-3, per_device_train_batch_size=8, save_strategy="no")
    trainer = MSCLTrainer(model, args, shape_dataset(), spec=spec)
    before = {key: weight.detach().clone() for key, weight in model.named_parameters() if weight.requires_grad}
    trainer.train()
    assert spec.channels == (1 if grey else 3) and trainer.state.log_history[-1]["contrastive"] > 0
    assert not [key for key, weight in before.items() if torch.equal(weight, model.get_parameter(key))]
    require_pipeline_to_agree(trainer, tmp_path / "model")


@pytest.mark.parametrize("name", [*STOCK, *TIMM])
def test_layer_decay_falls_from_the_head_to_the_stem(backbone, name):
    model, spec = Auto(name="auto", start=str(backbone(name))).build(list(CLASSES), grey=False)
    groups = Optimization(layer_decay=0.5).groups(model, spec, 1.0, 0.1)
    rates = {weight: group["lr"] for group in groups for weight in group["params"]}
    assert rates[f"{spec.heads[0]}.weight"] == 1 and rates[f"{spec.stem}.weight"] == min(rates.values())
    assert len(set(rates.values())) >= 4


@pytest.mark.parametrize("name", ["dinov2", "test_resnet"])
def test_a_backbones_run_exports_predicts_and_fine_tunes_again(cli, tmp_path, backbone, shapes, name):
    def train(start, output):
        settings = [f"model.start={start}", "model.image_size=42", "optimizer.learning_rate=3e-3"]
        options = ["--data", shapes, "--output", tmp_path / output, "--max-steps", 5]
        assert cli("train", "mimic-dinov2", *options, "--set", *settings)[0] == 0

    train(backbone(name), "first")
    export(tmp_path / "first", tmp_path / "export")
    faces = shape_dataset(3)["image"]
    for model in ("first", "export"):
        analyzer = Analyzer(tmp_path / model, cropped=True)
        scores = [[analyzer(face)[0].scores[name] for name in CLASSES] for face in faces]
        np.testing.assert_allclose(scores, pipeline_scores(tmp_path / "export", faces, CLASSES), atol=5e-3)
    assert ("pip install timm" in (tmp_path / "export" / "README.md").read_text()) == (name in TIMM)
    train(tmp_path / "export", "second")


def test_a_script_trains_a_stock_model_with_its_stock_processor(tmp_path, backbone):
    mean, std = [0.4, 0.5, 0.6], [0.2, 0.25, 0.3]
    processor = BitImageProcessor(size={"shortest_edge": 64}, crop_size=56, image_mean=mean, image_std=std)
    model = AutoModelForImageClassification.from_pretrained(backbone("dinov2"), num_labels=3)
    trainer = MSCLTrainer(model, arguments(tmp_path), shape_dataset(), processing_class=processor)
    trainer.train()
    assert dataclasses.astuple(trainer.preprocessing)[:3] == (56, pytest.approx(mean), pytest.approx(std))
    require_pipeline_to_agree(trainer, tmp_path / "model")


@pytest.mark.parametrize("with_processor", [False, True])
def test_a_script_trains_a_timm_network_on_grey_images(tmp_path, backbone, with_processor):
    folder = backbone("test_resnet")
    model = AutoModelForImageClassification.from_pretrained(folder, num_labels=3, ignore_mismatched_sizes=True)
    processor = AutoImageProcessor.from_pretrained(folder) if with_processor else None
    trainer = MSCLTrainer(model, arguments(tmp_path, learning_rate=5e-3), shape_dataset(), processing_class=processor)
    trainer.train()
    require_pipeline_to_agree(trainer, tmp_path / "model")


def test_a_model_that_states_518_pixels_trains_at_224():
    config = transformers.Dinov2Config(**_TRANSFORMER | {"image_size": 518})
    assert spec_of(transformers.Dinov2ForImageClassification(config)).preprocessing.size == 224


def test_predict_reads_the_class_names_of_a_timm_checkpoint(cli, tmp_path):
    network = timm.create_model("test_resnet", num_classes=2)
    timm.models.save_for_hf(network, tmp_path, {"label_names": ["calm", "tense"]}, safe_serialization=True)
    status, output, _ = cli("predict", "sample", "--cropped", "--json", "--model", tmp_path)
    assert status == 0 and list(json.loads(output)["faces"][0]["scores"]) == ["calm", "tense"]


def test_a_student_learns_a_bare_encoders_features(tmp_path, backbone):
    with pytest.raises(MimicError, match="has no classifier"):
        Distillation(str(backbone("swin"))).check()
    objective = Distillation(str(backbone("swin")), weight=0, feature_weight=1)
    args = arguments(tmp_path, max_steps=30, logging_steps=10, learning_rate=5e-3, save_strategy="no")
    trainer = MSCLTrainer(tiny_mimic(), args, shape_dataset(), objective=objective)
    trainer.train()
    errors = [entry["features"] for entry in trainer.state.log_history if "features" in entry]
    assert errors[-1] < 0.5 * errors[0]


@pytest.mark.parametrize(
    ("start", "settings", "cause"),
    [
        ("text", [], "no image classifier for bert"),
        ("dinov2", ["model.image_size=8"], "8x8"),
        ("dinov2", ["model.settings={colour: red}"], "no setting colour"),
        ("pickled", [], "safetensors"),
    ],
)
def test_a_backbone_that_cannot_work_is_refused_before_the_data_is_read(
    cli, tmp_path, backbone, start, settings, cause
):
    transformers.logging.disable_progress_bar()  # as the command does before it imports transformers
    transformers.BertConfig().save_pretrained(tmp_path / "text")
    transformers.ViTConfig().save_pretrained(tmp_path / "pickled")
    (tmp_path / "pickled" / "pytorch_model.bin").touch()
    folder = backbone(start) if start in STOCK else tmp_path / start
    options = ["--data", tmp_path / "absent", "--output", tmp_path / "run", "--set", f"model.start={folder}"]
    status, _, error = cli("train", "mimic-dinov2", *options, *settings)
    assert (status, error.count("\n")) == (1, 1) and cause in error


@dataclass(config=STRICT, kw_only=True)
class Pooling(Family):
    """All that a new family's file holds."""

    name: Literal["pooling"] = "pooling"
    image_size: int = 32

    def create(self, classes, grey):
        shape = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "id2label": dict(enumerate(classes))}
        return transformers.PoolFormerForImageClassification(
            transformers.PoolFormerConfig(**shape, image_size=self.image_size)
        )

    @classmethod
    def declare(cls, model, preprocessing):
        return ModelSpec(
            preprocessing=preprocessing, channels=3, stem=None, heads=("classifier",), publish=publish_unchanged
        )


def test_a_family_needs_only_to_create_and_declare_its_model(tmp_path):
    model, spec = Pooling().build(list(CLASSES), grey=True)
    trainer = MSCLTrainer(model, arguments(tmp_path, learning_rate=1e-2), shape_dataset(), spec=spec)
    trainer.train()
    assert spec.preprocessing == Preprocessing(32)
    require_pipeline_to_agree(trainer, tmp_path / "model")
