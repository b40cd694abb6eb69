"""Training on the machine that there is: little memory or disk, no compiler, several ranks or nodes."""

import errno
import json
import os
import time
from unittest.mock import create_autospec

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy.special import softmax
from torch import nn
from transformers import TrainerCallback
from transformers.integrations import integration_utils

from modeling_mimic import MimicError, MSCLTrainer, Optimization
from modeling_mimic.data.cache import entry_of
from modeling_mimic.data.preparation import prepare
from modeling_mimic.training.machine import memory, precision
from modeling_mimic.training.runs.recipe import load_recipe

from . import sharded
from .one_step import gradient
from .support import (
    CLASSES,
    arguments,
    launch_two_ranks,
    pipeline_scores,
    shape_dataset,
    tiny_mimic,
    write_class_folders,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sharded_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharded")
    launch_two_ranks("--config_file", "training/configs/fsdp.yaml", "-m", "tests.sharded", folder)
    return folder


@pytest.mark.parametrize("case", sharded.CASES)
def test_fsdp_resumes_to_the_same_weights(sharded_runs, case):
    straight, resumed = (load_file(sharded_runs / case / run / "model/model.safetensors") for run in sharded.RUNS)
    torch.testing.assert_close(resumed, straight, atol=0, rtol=0)
    assert "FSDP" not in (sharded_runs / case / "straight/model/config.json").read_text()


@pytest.mark.parametrize("case", ["mimic", "mimic-in-pieces"])
def test_fsdp_saves_the_model_that_one_process_trains_on_the_joined_batch(sharded_runs, tmp_path, case):
    alone, data = sharded.trainer_for("mimic", tmp_path, batch_size=8), shape_dataset(7)
    untrained = softmax(alone.predict(data).predictions, axis=1)
    alone.train()
    expected = softmax(alone.predict(data).predictions, axis=1)
    assert np.abs(expected - untrained).max() > 1e-3
    saved = pipeline_scores(sharded_runs / case / "straight" / "model", data["image"], CLASSES)
    np.testing.assert_allclose(saved, expected, atol=2e-5)
    np.testing.assert_allclose(torch.load(sharded_runs / case / "straight" / "logits.pt").softmax(1), saved, atol=2e-5)


def test_the_launch_script_trains_under_fsdp_in_the_launchers_precision(tmp_path, shapes):
    launcher = ["--config_file", "training/configs/fsdp.yaml", "--mixed_precision", "bf16", "training/finetune.py"]
    settings = ["--set", *sharded.TINY_RESNET, "data.reshuffles=1", "training.batch_size=4", "training.keep=last"]
    launch_two_ranks(*launcher, "lbp-cnn", "--data", shapes, "--output", tmp_path, "--max-steps", 3, *settings)
    results = json.loads((tmp_path / "results.json").read_text())
    assert (results["hardware"]["processes"], results["hardware"]["precision"]) == (2, "bfloat16")
    assert results["test"]["images"] == 18


def test_a_batch_in_pieces_gives_the_gradient_of_the_whole_contrastive_set(tmp_path):
    whole, pieces = (gradient(tmp_path / str(most), 16, views_per_pass=most)["gradient"] for most in (None, 5))
    assert (whole - pieces).norm() < 1e-4 * whole.norm()


def test_a_batch_is_split_when_memory_is_short_and_refused_when_nothing_fits(tmp_path, monkeypatch):
    def largest_pass(free):
        monkeypatch.setattr(memory, "free_bytes", lambda device: free)
        model, sizes = tiny_mimic(), []
        model.encoder.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
        args = arguments(tmp_path, max_steps=1, per_device_train_batch_size=512, save_strategy="no")
        MSCLTrainer(model, args, shape_dataset(40)).train()
        return max(sizes)

    assert largest_pass(10**10) == 40  # never padded past the data
    assert 1 < largest_pass(4 * 10**6) <= 20
    with pytest.raises(MimicError, match="smaller model or input size"):
        largest_pass(10**4)


@pytest.mark.parametrize(
    ("has_bf16", "width", "expected"), [(True, 256, "bfloat16"), (True, 32, "float32"), (False, 256, "float32")]
)
def test_a_cpu_trains_in_bf16_where_that_is_faster_and_scores_in_float32(
    tmp_path, monkeypatch, has_bf16, width, expected
):
    monkeypatch.setattr(precision, "cpu_has_bf16", lambda: has_bf16)
    model, seen = tiny_mimic(hidden_size=width), {}
    trainer = MSCLTrainer(model, arguments(tmp_path, max_steps=1, save_strategy="no"), shape_dataset(4))
    model.classifier.register_forward_hook(lambda layer, _, output: seen.update({layer.training: output.dtype}))
    trainer.train()
    trainer.predict(shape_dataset(2))
    assert trainer.precision == expected and seen == {True: getattr(torch, expected), False: torch.float32}


def test_the_launchers_fp16_holds_and_muon_is_then_not_fused(tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    args, model = arguments(tmp_path), nn.Linear(4, 4)
    args.bf16, args.fp16 = None, False
    args._choose_precision(on_gpu=True)
    assert (args.fp16, args.bf16, args.mixed_precision) == (True, False, "fp16")
    optimizer = Optimization("muon").build(model, [{"params": ["weight"], "orthogonal": True}], args)
    assert not getattr(optimizer, "_step_supports_amp_scaling", False)  # so the scaler skips a step that overflowed


def test_a_machine_that_cannot_compile_trains_uncompiled(tmp_path, monkeypatch, caplog):
    def without_triton(*_, **__):
        raise RuntimeError("Cannot find a working triton installation")

    monkeypatch.setattr(torch, "compile", without_triton)
    trainer = MSCLTrainer(tiny_mimic(), arguments(tmp_path, torch_compile=True, max_steps=2), shape_dataset())
    assert trainer.train().global_step == 2 and "triton" in caplog.text


def test_a_compiled_model_gets_the_same_gradient(tmp_path):
    plain, compiled = (
        gradient(tmp_path / str(by), 16, torch_compile_backend=by)["gradient"] for by in (None, "aot_eager")
    )
    assert (plain - compiled).norm() < 1e-4 * plain.norm()


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), RuntimeError("unexpected pos 64")])
def test_a_full_disk_is_one_line_and_the_run_resumes(cli, tmp_path, shapes, monkeypatch, error):
    def fail_at_the_second_checkpoint(content, path, save=torch.save):
        if "checkpoint-2" in str(path):
            raise error
        save(content, path)

    command = ["train", "lbp-cnn", "--data", shapes, "--output", tmp_path, "--max-steps", 3, "--set"]
    command += [*sharded.TINY_RESNET, "data.reshuffles=1", "training.checkpoint_steps=1"]
    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", fail_at_the_second_checkpoint)
        status, _, message = cli(*command)
    assert status == 1 and "cannot write" in message.splitlines()[-1] and "Traceback" not in message
    assert [path.name for path in tmp_path.rglob("checkpoint-*")] == ["checkpoint-1"]
    assert cli(*command)[0] == 0


def test_a_loggers_files_outlast_the_checkpoints(cli, tmp_path, shapes, monkeypatch):
    class Logger(TrainerCallback):
        def on_log(self, args, *_, **__):
            os.makedirs(f"{args.output_dir}/runs", exist_ok=True)
            open(f"{args.output_dir}/runs/events", "a").close()

    monkeypatch.setitem(integration_utils.INTEGRATION_TO_CALLBACK, "tensorboard", Logger)
    monkeypatch.setattr(integration_utils, "is_tensorboard_available", lambda: True)
    settings = [*sharded.TINY_RESNET, "data.reshuffles=1", "training.report_to=[tensorboard]"]
    assert cli("train", "lbp-cnn", "--data", shapes, "--output", tmp_path, "--max-steps", 2, "--set", *settings)[0] == 0
    assert list((tmp_path / "logs").rglob("events")) and not list(tmp_path.rglob("checkpoint-*"))


def test_asking_for_epochs_lifts_the_recipes_least_number_of_steps():
    assert load_recipe("nano-finetune").training.min_steps == 100
    assert load_recipe("nano-finetune", ["training.epochs=1"]).training.min_steps == 0
    assert load_recipe("nano-finetune", ["training.min_steps=7", "training.epochs=1"]).training.min_steps == 7


def test_two_nodes_with_one_cache_keep_each_others_copies(tmp_path, monkeypatch):
    monkeypatch.setenv("MIMIC_FER_CACHE", str(tmp_path / "cache"))

    def prepare_on(node):
        """Each node's copy of the data lies at the same path, and has its own times."""
        monkeypatch.setattr("socket.gethostname", lambda: node)
        write_class_folders(tmp_path / "local", 2)
        return entry_of(prepare(tmp_path / "local")).name

    def entries():
        return {entry.name for entry in (tmp_path / "cache" / "data").iterdir()}

    first, second = prepare_on("first"), prepare_on("second")
    assert entries() == {first, second} and first != second
    changed = prepare_on("second")
    assert entries() == {first, changed}
    next_week = time.time() + 8 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: next_week)
    assert {prepare_on("second")} == entries()


def test_every_override_of_a_private_trainer_method_is_still_called(tmp_path, monkeypatch):
    import transformers

    overrides = {
        name for name in vars(MSCLTrainer) if name[0] == "_" != name[1] and hasattr(transformers.Trainer, name)
    }
    assert overrides == {"_save_checkpoint", "_save_rng_state", "_get_grad_norm"}
    spies = {
        name: create_autospec(getattr(MSCLTrainer, name), side_effect=getattr(MSCLTrainer, name)) for name in overrides
    }
    for name, spy in spies.items():
        monkeypatch.setattr(MSCLTrainer, name, spy)
    MSCLTrainer(tiny_mimic(), arguments(tmp_path, max_steps=1), shape_dataset()).train()
    assert {name for name, spy in spies.items() if spy.called} == overrides
