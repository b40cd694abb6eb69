import json
import os

import numpy as np
import pytest

import modeling_mimic
from modeling_mimic.artifacts.folder import locate
from modeling_mimic.artifacts.record import read_record

from .support import ROOT, TRAINING_LIBRARIES, command_in_new_process, python


def test_imports_go_down_only():
    done = python("from importlinter.cli import lint_imports; sys.exit(lint_imports(no_cache=True))", cwd=ROOT)
    assert done.returncode == 0 and "2 kept" in done.stdout, done.stdout


def test_every_public_name_resolves():
    assert [getattr(modeling_mimic, name).__name__ for name in dir(modeling_mimic)] == dir(modeling_mimic)


def test_the_first_command_needs_no_extra_and_no_network(tmp_path):
    environment = os.environ | {
        "MIMIC_FER_DETECTOR": "",
        "MIMIC_FER_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path),
    }
    done = command_in_new_process("predict", "sample", "--json", without=TRAINING_LIBRARIES[:5], env=environment)
    result = json.loads(done.stdout)
    assert (
        (len(result["faces"]), result["detector"]) == (1, "cascade")
        and done.stderr.count("\n") == 1
        and "cascade" in done.stderr
    )


@pytest.mark.parametrize(
    "code",
    [
        "from modeling_mimic.cli import main; main(['predict', 'sample'])",
        "from modeling_mimic import Analyzer; list(Analyzer().run('sample'))",
    ],
)
def test_predicting_leaves_no_device_id_or_telemetry_queue(tmp_path, code):
    # ONNX Runtime keeps quiet by itself where it sees a CI's variables, so the process gets none of ours.
    environment = {"HOME": str(tmp_path), "MIMIC_FER_DETECTOR": "cascade"}
    assert python(code, env=environment).returncode == 0
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == []


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train nano --data . --output x", "train"),
        ("export nano --output x", "train"),
        ("demo", "demo"),
        ("serve", "serve"),
    ],
)
def test_a_command_that_lacks_an_extra_names_the_line_that_installs_it(tmp_path, command, extra):
    done = command_in_new_process(*command.split(), without=[*TRAINING_LIBRARIES, "fastapi", "uvicorn"], cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.endswith(f'pip install ".[{extra}]"\n')


@pytest.mark.slow
def test_the_embedded_model_gets_the_figures_that_it_is_published_with(real_layout):
    results, published = modeling_mimic.evaluate_model("nano", real_layout("csv")), read_record(locate("nano")).test
    assert (results["images"], results["leaked_images"]) == (3153, 259)
    for figure in ("accuracy", "mean_recall", "ece"):
        assert results[figure] == pytest.approx(published[figure], abs=0.008 if figure == "mean_recall" else 0.003)


def test_the_embedded_onnx_file_and_checkpoint_agree(portrait):
    from PIL import Image
    from transformers import pipeline

    face = Image.fromarray(np.ascontiguousarray(portrait[120:330, 155:365]))
    stock = {
        entry["label"]: entry["score"] for entry in pipeline("image-classification", str(locate("nano")))(face, top_k=8)
    }
    assert modeling_mimic.Analyzer(cropped=True)(face)[0].scores == pytest.approx(stock, abs=0.01)
    assert max(file.stat().st_size for file in locate("nano").iterdir()) <= 6_000_000


@pytest.mark.slow
def test_the_default_model_gives_a_mirror_image_the_same_label(ferplus):
    classify, faces = modeling_mimic.Analyzer(cropped=True).classifier, ferplus.split("validation").labelled().rgb()
    labels, mirrored = (classify([face[:, ::step] for face in faces]).argmax(axis=1) for step in (1, -1))
    assert (labels == mirrored).mean() >= 0.96


def test_fine_tuning_the_default_model_starts_without_its_lift_and_offline(monkeypatch):
    from modeling_mimic.labels import EXPRESSIONS
    from modeling_mimic.models.loading import load_model
    from modeling_mimic.training.runs.recipe import load_recipe

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    recipe, shipped = load_recipe("nano-finetune"), load_recipe("nano").calibration
    model, spec = recipe.model.build(list(EXPRESSIONS), grey=True)
    start, own = (each.get_parameter(f"{spec.heads[0]}.bias") for each in (load_model(locate("nano")), model))
    lift = [shipped.lift.get(name, 0) / shipped.temperature for name in EXPRESSIONS]
    assert (start - own).tolist() == pytest.approx(lift, abs=1e-5) and max(lift) > 1 and not recipe.calibration.lift
