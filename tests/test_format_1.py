"""What release 0.1.0 stored opens, resumes and scores as it did there."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from modeling_mimic import Analyzer, MimicError, evaluate_model, export, load_faces
from modeling_mimic.artifacts.record import load_record
from modeling_mimic.training.runs.recipe import load_recipe, stored_recipe

from .format_1.samples import ARCHIVE, RUNS, arguments, write_photos

pytestmark = pytest.mark.slow


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    monkeypatch.chdir(tmp_path)
    write_photos()
    return tmp_path


def read(file):
    return json.loads(file.read_text())


def assert_same_scores(scores, expected):
    assert scores["confusion"] == expected["confusion"] and scores["ece"] == pytest.approx(expected["ece"], abs=2e-3)


def assert_same_run(folder, expected):
    ours, theirs = read(folder / "results.json"), read(expected / "results.json")
    assert [each["steps"] for each in ours["rounds"]] == [each["steps"] for each in theirs["rounds"]]
    assert_same_scores(ours["validation"], theirs["validation"])
    if (expected / "model").exists():
        weights = (load_file(each / "model" / "model.safetensors") for each in (folder, expected))
        torch.testing.assert_close(*weights, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("name", [name for name in RUNS if name != "study"])
def test_the_same_command_finishes_a_stopped_run(cli, stored, name):
    status, _, progress = cli(*arguments(name, f"stopped/{name}"))
    assert status == 0, progress
    assert progress.count("step 1/") == (RUNS[name][1] == 0)
    assert_same_run(stored / "stopped" / name, stored / "finished" / name)


@pytest.mark.parametrize("name", ["mscl", "unused-head", "nano"])
def test_a_stopped_run_goes_on_from_its_own_recipe_file_but_no_other(cli, stored, name):
    command = ["train", f"stopped/{name}/recipe.yaml", "--data", "shapes", "--output", f"stopped/{name}"]
    assert "recipe differs" in cli(*command, "--set", "optimizer.learning_rate=0.3")[2]
    assert cli(*command)[0] == 0
    assert_same_run(stored / "stopped" / name, stored / "finished" / name)


@pytest.mark.parametrize("name", ["nano-finetune", "own-recipe"])
def test_a_stored_recipe_trains_the_same_model_anew(cli, stored, name):
    assert cli("train", f"finished/{name}/recipe.yaml", "--data", "shapes", "--output", "anew")[0] == 0
    assert_same_run(stored / "anew", stored / "finished" / name)


@pytest.mark.parametrize("state", ["stopped", "finished"])
def test_a_study_keeps_its_runs(cli, stored, state):
    expected = read(stored / "finished/study/study.json")["rows"]
    finished = {file: file.read_bytes() for file in (stored / state).glob("study/runs/*/results.json")}
    status, _, progress = cli(*arguments("study", f"{state}/study"))
    assert status == 0 and progress.count("step 1/") == (state == "stopped")
    assert len(list((stored / state).glob("study/runs/*"))) == 3
    assert read(stored / state / "study/study.json")["rows"] == expected
    assert finished and finished == {file: file.read_bytes() for file in finished}


@pytest.mark.parametrize("model", ["finished/nano", "finished/lbp-cnn", "exports/mscl", "exports/lbp-cnn"])
def test_models_and_exports_get_their_recorded_scores(stored, model):
    record = read(next((stored / model).rglob("run.json")))
    for split in ("validation", "test"):
        assert_same_scores(evaluate_model(model, "shapes", split=split), record[split])


def test_a_run_on_whole_photos_is_scored_on_the_images_that_it_held_out(stored):
    results = evaluate_model("finished/photos", "photos", crop="detect")
    assert results["split"] == "validation"
    assert_same_scores(results, read(stored / "finished/photos/results.json")["validation"])


def test_an_export_exports_again_with_its_whole_record(stored):
    again, image = export("exports/mscl", "again"), "shapes/test/stripes/0.png"
    assert read(again / "run.json") == read(stored / "exports/mscl/run.json")
    scores = [Analyzer(model, cropped=True)(image)[0].scores for model in (again, "exports/mscl")]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)


def test_converted_data_opens(stored):
    assert load_faces("converted").num_rows == {"train": 16, "validation": 2, "test": 6}


@pytest.mark.parametrize(("change", "cause"), [({"format": 99}, "upgrade"), ({"rounds": 3}, "damaged: rounds")])
def test_a_record_from_a_later_release_or_a_damaged_one_is_refused(stored, change, cause):
    file = stored / "finished/nano/model/run.json"
    file.write_text(json.dumps(read(file) | change))
    with pytest.raises(MimicError, match=cause):
        load_record(file)
    with pytest.raises(MimicError, match=cause):
        evaluate_model("finished/nano", "shapes")


@pytest.mark.parametrize(("name", "added"), [("lbp-cnn", "bit_planes"), ("multi-granularity", "normalise_features")])
def test_a_small_models_run_keeps_the_papers_recipe_and_its_network(name, added):
    recipe, papers = load_recipe(name, run_format=1), load_recipe(f"{name}-paper")
    assert recipe.model == replace(papers.model, **{added: False}) and recipe.optimizer == papers.optimizer
    sections = recipe.as_dict()
    del sections["model"][added]
    assert [stored_recipe(sections, stored_format).model for stored_format in (1, 2)] == [recipe.model] * 2


def test_a_recipe_file_without_a_format_extends_what_it_did(tmp_path, caplog):
    (tmp_path / "own.yaml").write_text("extends: lbp-cnn")
    assert load_recipe(tmp_path / "own.yaml") == load_recipe("lbp-cnn-paper")
    assert "`lbp-cnn` in it means lbp-cnn-paper" in caplog.text


def test_a_start_of_another_shape_names_the_settings_that_fit_it(cli, stored):
    command = ["train", "lbp-cnn", "--data", "shapes", "--output", "anew", "--max-steps", 1]
    command += ["--set", "model.start=finished/lbp-cnn"]
    settings = cli(*command)[2].rpartition("; it has ")[2].split()
    assert settings == ["model.bit_planes=false", "model.channels=[2,2,2,2,2]", "model.hidden_size=4"]
    assert cli(*command, *settings)[0] == 0
