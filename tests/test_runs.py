import csv
import json
import statistics

import pytest
import yaml
from PIL import Image

from modeling_mimic.training.runs.recipe import RECIPES, load_recipe
from modeling_mimic.training.runs.study import STUDIES, read_variants

from .support import save, shape_dataset

pytestmark = pytest.mark.slow

SMALL_MAE = [
    "model.start=null",
    "model.size=tiny",
    "model.image_size=48",
    "model.decoder_hidden_size=32",
    "model.decoder_num_hidden_layers=1",
]


def results(folder):
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize("name", [file.stem for file in RECIPES.glob("*.yaml")])
def test_a_resolved_recipe_reads_back_the_same(tmp_path, name):
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump({"format": 2} | load_recipe(name).as_dict()))
    assert load_recipe(tmp_path / "recipe.yaml") == load_recipe(name)


@pytest.mark.parametrize("study", [file.stem for file in STUDIES.glob("*.yaml")])
def test_each_variant_of_a_shipped_study_is_a_different_recipe(study):
    variants = read_variants(study, [])
    recipes = {
        repr(load_recipe("mimic-base" if "mimic" in study else study, overrides)) for overrides in variants.values()
    }
    assert len(recipes) == len(variants)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nope"], "neither a file nor one of"),
        (["nano-1", "--set", "optimizer.lr=1"], "unknown recipe key optimizer.lr"),
        (["nano-1", "--set", "objective.weight=1"], "unknown recipe key objective.weight"),
        (["nano-1", "--set", "epochs=1"], "section.key=value"),
        (["nano-1", "--set", "training.epochs=many"], "training.epochs"),
        (["nano-1", "--max-steps", "0"], "training.max_steps"),
        (["lbp-cnn", "--set", "model.points=40"], "1 to 24"),
        (["mae-pretrain", "--set", "model.mask_ratio=1.5"], "mask_ratio"),
        (["mimic-base", "--set", "model.start=/nowhere/at/all"], "/nowhere/at/all"),
        (["nano-1", "--data", "/nowhere"], "/nowhere does not exist"),
    ],
)
def test_bad_input_stops_before_training_with_one_line(cli, tmp_path, shapes, arguments, cause):
    status, output, error = cli("train", *arguments, "--data", shapes, "--output", tmp_path / "run")
    assert (status, output, error.count("\n")) == (1, "", 1) and cause in error
    assert not (tmp_path / "run").exists()


def test_a_run_never_overwrites(cli, tmp_path, shapes, trained):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not empty" in cli("train", "nano-1", "--data", shapes, "--output", tmp_path)[2]
    (tmp_path / "study.csv").write_text("mine")
    assert "not a study's" in cli("study", "nano-1", "--data", shapes, "--output", tmp_path)[2]
    assert "finished run" in cli("train", "nano-1", "--data", shapes, "--output", trained("mimic-tiny"))[2]


@pytest.mark.parametrize("recipe", ["mimic-tiny", "nano-finetune", "lbp-cnn", "multi-granularity"])
def test_a_reloaded_model_gets_the_score_of_its_run(shapes, trained, recipe):
    from modeling_mimic import evaluate_model

    run = results(trained(recipe))
    for split in ("validation", "test"):
        again = evaluate_model(trained(recipe), shapes, split=split)
        assert again["confusion"] == run[split]["confusion"] and again["ece"] == pytest.approx(
            run[split]["ece"], abs=2e-3
        )
    assert run["test"]["accuracy"] > 0.6 and len(run["rounds"]) == run["recipe"]["data"]["reshuffles"]
    assert run["rounds"][run["kept_round"]]["validation_accuracy"] == max(
        each["validation_accuracy"] for each in run["rounds"]
    )


def test_calibration_is_part_of_the_saved_weights(cli, tmp_path, real_layout):
    from modeling_mimic import evaluate_model

    data = real_layout("csv")
    assert cli("train", "nano-finetune", "--data", data, "--output", tmp_path, "--max-steps", 1)[0] == 0
    run, again = results(tmp_path), evaluate_model(tmp_path, data)
    assert again["ece"] == pytest.approx(run["test"]["ece"], abs=2e-3) and run["calibration"]["temperature"] != 1
    assert again["accuracy"] == pytest.approx(run["test"]["accuracy"], abs=1e-3) and again["accuracy"] > 0.75


def test_pretraining_on_real_faces_lowers_the_loss_and_its_checkpoint_fine_tunes(cli, tmp_path, ferplus, shapes):
    for index, face in enumerate(ferplus[:120].rgb()):
        save(tmp_path / "faces" / f"{index}.png", face)
    settings = [*SMALL_MAE, "training.batch_size=16", "optimizer.learning_rate=4e-4", "model.mask_ratio=0.5"]
    assert (
        cli(
            "train",
            "mae-pretrain",
            "--data",
            tmp_path / "faces",
            "--output",
            tmp_path / "mae",
            "--max-steps",
            100,
            "--set",
            *settings,
        )[0]
        == 0
    )
    losses = [entry["loss"] for entry in results(tmp_path / "mae")["rounds"][0]["history"] if "loss" in entry]
    assert statistics.fmean(losses[-3:]) < 0.92 * losses[0]
    assert Image.open(tmp_path / "mae" / "reconstructions.png").size == (8 * 48, 3 * 48)
    start = f"model.start={tmp_path / 'mae' / 'model'}"
    for recipe in ("mimic-tiny", "mae-pretrain"):
        options = ["--max-steps", 1, "--set", start, "model.image_size=32", "training.batch_size=4"]
        assert cli("train", recipe, "--data", shapes, "--output", tmp_path / recipe, *options)[0] == 0
    assert cli("export", tmp_path / "mae", "--output", tmp_path / "export")[0] == 0


def test_pretraining_on_a_stream(cli, tmp_path):
    shape_dataset(60).to_parquet(tmp_path / "stream" / "train.parquet")
    settings = [*SMALL_MAE, "training.batch_size=8", "data.stream=true"]
    assert (
        cli(
            "train",
            "mae-pretrain",
            "--data",
            tmp_path / "stream",
            "--output",
            tmp_path / "run",
            "--max-steps",
            3,
            "--set",
            *settings,
        )[0]
        == 0
    )
    assert results(tmp_path / "run")["rounds"][0]["steps"] == 3


def test_a_study_reports_mean_and_spread_over_folds_and_resumes(cli, tmp_path, shapes):
    command = ["study", "multi-granularity", "--data", shapes, "--output", tmp_path, "--max-steps", 2, "--folds", 2]
    command += ["--set", "model.image_size=32", "--grid", "model.regions=4,12"]
    status, table, _ = cli(*command)
    runs = [results(folder) for folder in (tmp_path / "runs").iterdir()]
    scores = [100 * run["test"]["accuracy"] for run in runs if run["recipe"]["model"]["regions"] == 4]
    assert status == 0 and len(runs) == 4 and sum(run["test"]["images"] for run in runs) == 2 * 60
    assert f"{statistics.fmean(scores):.1f} ± {statistics.stdev(scores):.1f}" in table.splitlines()[2]
    with open(tmp_path / "study.csv") as file:
        assert float(next(csv.DictReader(file))["test_accuracy_mean"]) == pytest.approx(statistics.fmean(scores) / 100)
    assert (tmp_path / "runs/model.regions=12-seed-0-fold-1").is_dir() and Image.open(
        tmp_path / "study.png"
    ).width > 500
    _, again, progress = cli(*command)
    assert again == table and "step" not in progress


def test_several_data_sets_train_together_by_class_name(cli, tmp_path):
    from .support import write_class_folders

    first = write_class_folders(tmp_path / "a", 10, 0, ["happy", "sad"])
    second = write_class_folders(tmp_path / "b", 10, 1, ["Sadness", "angry"])
    assert (
        cli("train", "nano-1", "--data", first, "--data", second, "--output", tmp_path / "run", "--max-steps", 1)[0]
        == 0
    )
    counts = {name: row["images"] for name, row in results(tmp_path / "run")["validation"]["per_class"].items()}
    assert counts == {"happiness": 1, "sadness": 2, "anger": 1}
