import json

import numpy as np
import pytest
import torch
from transformers import TrainerCallback, TrainingArguments, ViTImageProcessor, pipeline

from modeling_mimic import MSCL, CrossEntropy, Distillation, MimicError, MSCLTrainer, Optimization
from modeling_mimic.models.families import spec_of
from modeling_mimic.training.optim.muon import orthogonalise

from .one_step import gradient
from .support import CLASSES, arguments, launch_two_ranks, python, shape_dataset, tiny_mimic, tiny_vit

pytestmark = pytest.mark.slow


def test_two_ranks_give_the_gradient_of_one_process_on_the_joined_batch(tmp_path):
    launch_two_ranks("-m", "tests.one_step", tmp_path)
    shared, alone = torch.load(tmp_path / "result.pt"), gradient(tmp_path / "alone", 16)
    assert shared["ranks"] == 2 and alone["gradient"].norm() > 0.1
    assert (shared["gradient"] - alone["gradient"]).norm() < 1e-4 * alone["gradient"].norm()
    torch.testing.assert_close(shared["logits"], alone["logits"], atol=1e-3, rtol=1e-3)


def test_the_launch_script_trains_on_two_ranks(tmp_path, shapes, small_vit):
    settings = [
        f"model.start={small_vit}",
        "model.image_size=32",
        "training.batch_size=4",
        "objective.name=cross_entropy",
    ]
    output = launch_two_ranks(
        "training/finetune.py",
        "mimic-tiny",
        "--data",
        shapes,
        "--output",
        tmp_path,
        "--max-steps",
        3,
        "--set",
        *settings,
    )
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["hardware"]["processes"] == 2 and results["test"]["images"] == 18 and output.count("test: ") == 1


def test_accumulation_keeps_the_scale_of_the_gradient(tmp_path):
    whole, parts = gradient(tmp_path / "a", 16, weight=0), gradient(tmp_path / "b", 4, accumulation=4, weight=0)
    assert (whole["gradient"] - parts["gradient"]).norm() < 1e-4 * whole["gradient"].norm()


def test_a_users_script_learns_and_pipeline_gives_the_trainers_probabilities(tmp_path):
    data = shape_dataset(24)
    args = TrainingArguments(tmp_path / "run", max_steps=200, learning_rate=2e-3, use_cpu=True, save_strategy="no")
    trainer = MSCLTrainer(tiny_mimic(), args, data, shape_dataset(12, seed=1))
    trainer.train()
    assert trainer.evaluate()["eval_accuracy"] > 0.9
    trainer.save_model(tmp_path / "model")
    expected = torch.from_numpy(trainer.predict(data).predictions).softmax(1)
    for row, scores in zip(
        expected, pipeline("image-classification", tmp_path / "model")(list(data["image"])), strict=True
    ):
        assert {score["label"]: score["score"] for score in scores} == pytest.approx(
            dict(zip(CLASSES, row.tolist(), strict=True)), abs=1e-4
        )


def test_labels_and_votes_meet_the_model_by_name(tmp_path):
    data = shape_dataset(3).add_column("votes", [[8, 2, 0], [0, 5, 5], [0, 0, 1]])
    trainer = MSCLTrainer(tiny_mimic(id2label=dict(enumerate(CLASSES[::-1]))), arguments(tmp_path), data)
    np.testing.assert_allclose(trainer.train_dataset.votes, [[0, 0.2, 0.8], [0.5, 0.5, 0], [1, 0, 0]])
    with pytest.raises(MimicError, match="has the class 'stripes'"):
        MSCLTrainer(tiny_mimic(id2label=dict(enumerate([*CLASSES[:2], "dots"]))), arguments(tmp_path), data)


@pytest.mark.parametrize(("build", "optimizer"), [(tiny_mimic, "adamw"), (tiny_mimic, "muon"), (tiny_vit, "adamw")])
@pytest.mark.parametrize("step", [1, 2, 5])
def test_resuming_is_exact_within_an_epoch_between_two_and_at_the_end(tmp_path, build, optimizer, step):
    def train(folder, checkpoint=None):
        args = arguments(folder, save_steps=1, save_total_limit=None, gradient_accumulation_steps=2, max_steps=5)
        objective = MSCL() if build is tiny_mimic else CrossEntropy()
        trainer = MSCLTrainer(
            build(), args, shape_dataset(12), objective=objective, optimization=Optimization(optimizer)
        )
        trainer.train(checkpoint)
        assert trainer.state.global_step == 5
        return trainer.model.state_dict()

    straight = train(tmp_path / "a")
    torch.testing.assert_close(
        train(tmp_path / "b", str(tmp_path / "a" / f"checkpoint-{step}")), straight, atol=0, rtol=0
    )


_KILLED_RUN = """
import os, signal, torch
from modeling_mimic.cli import main
save = torch.save
def save_or_die(content, path, *args, **kwargs):
    save(content, path, *args, **kwargs)
    if str(path).endswith("checkpoint-6/optimizer.pt"):
        os.truncate(path, 100)
        os.kill(os.getpid(), signal.SIGKILL)
torch.save = save_or_die
main()
"""


def test_a_run_killed_while_writing_a_checkpoint_resumes_to_the_same_weights(tmp_path, cli, shapes, small_vit):
    settings = [
        f"model.start={small_vit}",
        "model.image_size=32",
        "training.batch_size=8",
        "training.checkpoint_steps=3",
    ]
    command = ["train", "mimic-base", "--data", shapes, "--max-steps", 10, "--set", *settings, "--output"]
    assert python(_KILLED_RUN, *command, tmp_path / "killed").returncode == -9
    status, _, error = cli(*command, tmp_path / "killed", "--set", "training.seed=1")
    assert status == 1 and "unfinished run whose recipe differs" in error
    status, _, progress = cli(*command, tmp_path / "killed")
    assert status == 0 and "step 3/10" not in progress and "step 4/10" in progress
    assert cli(*command, tmp_path / "straight")[0] == 0
    weights = [(tmp_path / run / "model" / "model.safetensors").read_bytes() for run in ("killed", "straight")]
    assert weights[0] == weights[1]


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_checkpoint(tmp_path):
    class Poison(TrainerCallback):
        def on_step_begin(self, args, state, control, model, **_):
            if state.global_step == 3:
                model.classifier.bias.data.fill_(float("nan"))

    trainer = MSCLTrainer(
        tiny_mimic(), arguments(tmp_path, save_steps=2, save_total_limit=1), shape_dataset(), callbacks=[Poison]
    )
    with pytest.raises(MimicError, match=r"not finite by step 4.*checkpoint-2"):
        trainer.train()
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint-2"]
    with pytest.raises(MimicError, match="holds another run"):
        trainer.train()
    (tmp_path / "checkpoint-2" / "optimizer.pt").unlink()
    with pytest.raises(MimicError, match="not a whole checkpoint"):
        trainer.train(str(tmp_path / "checkpoint-2"))


def test_the_loss_never_reads_a_value_back_from_the_device(tmp_path, meta_tensors):
    trainer = MSCLTrainer(tiny_mimic(), arguments(tmp_path), shape_dataset())
    batch = {name: value.to("meta") for name, value in next(iter(trainer.get_train_dataloader())).items()}
    assert trainer.compute_loss(trainer.model.to("meta"), batch).is_meta


def test_layer_decay_and_weight_decay_groups():
    model = tiny_mimic()
    groups = Optimization(layer_decay=0.5).groups(model, spec_of(model), 1.0, 0.1)
    settings = {name: (group["lr"], group["weight_decay"]) for group in groups for name in group["params"]}
    expected = {
        "classifier.weight": (1, 0.1),
        "norm.weight": (1, 0),
        "encoder.blocks.1.attn.qkv.weight": (0.5, 0.1),
        "encoder.blocks.0.mlp.fc1.bias": (0.25, 0),
        "encoder.patch_embed.weight": (0.125, 0.1),
        "encoder.pos_embed": (0.125, 0),
    }
    assert {name: settings[name] for name in expected} == expected
    assert groups[0]["lr"] == 1 and len(settings) == len(list(model.parameters()))


@pytest.mark.parametrize("shape", [(16, 72), (72, 16)])
def test_muon_update_is_near_the_orthogonal_factor(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix) - left @ right, 2) < 0.35


def test_a_student_learns_from_the_teacher_alone_whatever_their_label_orders(tmp_path, trained):
    objective = Distillation(str(trained("mimic-tiny")), weight=1)
    student = tiny_mimic(id2label=dict(enumerate(CLASSES[::-1])))
    args = arguments(tmp_path, max_steps=60, learning_rate=3e-3, per_device_train_batch_size=12, save_strategy="no")
    trainer = MSCLTrainer(student, args, shape_dataset(24), shape_dataset(12, 1), ViTImageProcessor(size=32), objective)
    trainer.train()
    assert trainer.evaluate()["eval_accuracy"] > 0.9
