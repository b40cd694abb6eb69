import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.special import softmax
from scipy.stats import binomtest, bootstrap
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness

from modeling_mimic import ExpressionMetrics, MimicError, evaluate_model, export
from modeling_mimic.evaluation.calibration import fit_calibration
from modeling_mimic.evaluation.comparison import bootstrap_interval
from modeling_mimic.evaluation.metrics import summarise
from modeling_mimic.evaluation.occlusion import occlusion_map
from modeling_mimic.evaluation.tsne import tsne

from .sharded import TINY_RESNET
from .support import noise, python, save, write_class_folders

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(4))
def test_metrics_agree_with_scikit_learn_and_scipy(seed):
    random = np.random.default_rng(seed)
    probabilities, labels = random.dirichlet(np.ones(5), 200), random.integers(0, 5, 200)
    scores, predicted = (
        ExpressionMetrics().compute(predictions=probabilities, references=labels),
        probabilities.argmax(1),
    )
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert scores["mean_recall"] == pytest.approx(metrics.balanced_accuracy_score(labels, predicted))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    interval = binomtest(int((predicted == labels).sum()), 200).proportion_ci(method="wilson")
    assert scores["accuracy_interval"] == pytest.approx(list(interval))


def test_ece_and_vote_distance_by_hand():
    probabilities = np.array([[0.9, 0.1], [0.9, 0.1], [0.45, 0.55], [0.0, 1.0]])
    scores = summarise(probabilities, np.array([0, 1, 1, 1]), np.full((4, 2), 0.5))
    assert scores["ece"] == pytest.approx((2 * 0.4 + 0.45 + 0) / 4)
    assert scores["vote_distance"] == pytest.approx((0.4 + 0.4 + 0.05 + 0.5) / 4)


def test_calibration_recovers_a_known_temperature_and_lifts_rare_classes():
    random, prior = np.random.default_rng(0), np.array([0.8, 0.18, 0.02])
    logits = 1.5 * random.normal(size=(8000, 3)) + np.log(prior)
    labels = (logits + random.gumbel(size=logits.shape)).argmax(1)
    assert fit_calibration(logits / 2, labels, prior, 0).temperature == pytest.approx(0.5, rel=0.05)
    offsets = np.array(fit_calibration(logits + [0, 1, 0], labels, prior, 0, per_class=True).offsets)
    assert offsets - offsets[0] == pytest.approx([0, -1, 0], abs=0.15)
    lifted = logits + fit_calibration(logits, labels, prior, 1).offsets
    assert (
        summarise(softmax(lifted, 1), labels)["mean_recall"]
        > summarise(softmax(logits, 1), labels)["mean_recall"] + 0.05
    )


def test_occlusion_finds_the_part_that_decides():
    image = np.zeros((40, 40, 3), np.uint8)
    image[4:12, 28:36] = 255

    def classify(images):
        return np.array([[share, 1 - share] for share in (each[4:12, 28:36].mean() / 255 for each in images)])

    row, column = np.unravel_index(occlusion_map(image, classify, 9).argmax(), (40, 40))
    assert 4 <= row < 12 and 28 <= column < 36


def test_evaluate_agrees_with_scikit_learn_on_the_predictions_of_predict(cli, tmp_path, ferplus):
    faces = ferplus.split("test").labelled()[:600]
    for index, (face, label) in enumerate(zip(faces.images(), faces.labels, strict=True)):
        save(tmp_path / "faces" / faces.classes[label] / f"{index}.png", face[..., 0])
    lines = [json.loads(line) for line in cli("predict", tmp_path / "faces", "--cropped", "--json")[1].splitlines()]
    truth, predicted = [line["source"].split("/")[-2] for line in lines], [line["faces"][0]["label"] for line in lines]
    assert cli("evaluate", "nano", "--data", tmp_path / "faces", "--output", tmp_path / "out")[0] == 0
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["images"] == 600 and results["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert results["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert results["confusion"] == metrics.confusion_matrix(truth, predicted, labels=results["classes"]).tolist()


def test_a_planted_training_image_is_reported_in_any_data_set(tmp_path, shapes, trained):
    write_class_folders(tmp_path / "test", 2, seed=5)
    shutil.copytree(shapes / "train" / "stripes", tmp_path / "test" / "dark top" / "planted")
    results = evaluate_model(trained("mimic-tiny"), tmp_path)
    assert results["leaked_images"] == 18  # the other two validated
    assert results["accuracy_without_leaks"] > results["accuracy"]


def test_classes_that_one_side_lacks_are_reported_and_names_stay_text(tmp_path):
    write_class_folders(tmp_path / "data", 4, names=["Happy", "sad", "<img src=x> $\\bad$"])
    results = evaluate_model("nano", tmp_path / "data", tmp_path / "out")
    assert (results["images"], results["images_of_those_classes"]) == (8, 4) and "fear" in results[
        "classes_the_data_lacks"
    ]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;img src=x&gt;" in page and page.count("<img") == page.count('<img src="data:') >= 3
    with pytest.raises(MimicError, match="already exists"):
        evaluate_model("nano", tmp_path / "data", tmp_path / "out")
    with pytest.raises(MimicError, match="match none"):
        evaluate_model("nano", write_class_folders(tmp_path / "other", 1))


def test_a_model_trained_on_unsplit_folders_is_scored_on_what_it_did_not_see(cli, tmp_path):
    data = write_class_folders(tmp_path / "data", 30, names=["$\\bad$", "b"])
    assert cli("train", "multi-granularity", "--data", data, "--output", tmp_path / "run", "--max-steps", 1)[0] == 0
    results = evaluate_model(tmp_path / "run", data)
    assert (results["split"], results["images"], results["leaked_images"]) == ("validation", 6, 0)
    assert evaluate_model(tmp_path / "run", data, tmp_path / "report", split="all")["leaked_images"] == 54


def predicted_files(folder):
    with open(folder / "predictions.csv") as file:
        return {row["file"] for row in csv.DictReader(file)}


def test_an_export_is_scored_on_what_its_run_held_out_after_the_data_changed(cli, tmp_path):
    data, other = write_class_folders(tmp_path / "data", 30), write_class_folders(tmp_path / "other", 10, seed=3)
    command = ["--data", data, "--data", other, "--output", tmp_path / "run", "--max-steps", 1, "--set", *TINY_RESNET]
    assert cli("train", "nano-1", *command)[0] == 0
    exported = export(tmp_path / "run", tmp_path / "export")
    assert not [file for file in exported.rglob("*.*") if b"29.png" in file.read_bytes()]
    before = evaluate_model(exported, data, tmp_path / "before")
    save(data / "stripes/added.png", np.dstack([noise(seed, 70) for seed in range(3)]))  # all are now stored otherwise
    after = evaluate_model(exported, data, tmp_path / "after")
    assert (after["split"], after["leaked_images"]) == ("validation", 0) and 6 <= after["images"] <= 12
    assert predicted_files(tmp_path / "before") == predicted_files(tmp_path / "after")
    assert evaluate_model(exported, data, split="all")["leaked_images"] == 90 - before["images"]
    (exported / "splits.npz").unlink()  # as on the Hub
    status, output, _ = cli("evaluate", exported, "--data", data, "--output", tmp_path / "unknown")
    assert status == 0 and "copies of training images: unknown" in output
    assert json.loads((tmp_path / "unknown/results.json").read_text())["leaked_images"] is None


def test_a_fold_is_scored_on_the_part_that_it_tested(cli, tmp_path, shapes):
    settings = ["--set", *TINY_RESNET, "data.folds=3", "data.fold=1"]
    assert cli("train", "nano-1", "--data", shapes, "--output", tmp_path, "--max-steps", 1, *settings)[0] == 0
    expected = json.loads((tmp_path / "results.json").read_text())["test"]["confusion"]
    assert evaluate_model(tmp_path, shapes)["confusion"] == expected
    (tmp_path / "model/splits.npz").unlink()
    assert evaluate_model(tmp_path, shapes)["confusion"] == expected


def test_two_models_on_two_data_sets_get_a_table_a_picture_and_paired_differences(cli, tmp_path, ferplus):
    faces = ferplus.split("test").labelled()[:120]
    for index, (face, label) in enumerate(zip(faces.images(), faces.labels, strict=True)):
        name = (
            f"a/faces/{faces.classes[label]}/S{index % 9}_{index}"
            if index % 2
            else f"b/faces/{faces.classes[label]}/={index}"
        )
        save(tmp_path / f"{name}.png", face[..., 0])
    sets = ["--data", tmp_path / "a/faces", "--data", tmp_path / "b/faces"]
    status, output, _ = cli("evaluate", "nano-1", "nano", *sets, "--output", tmp_path / "out")
    comparison = json.loads((tmp_path / "out/comparison.json").read_text())
    assert status == 0 and output.count("| nano") == 4 and Image.open(tmp_path / "out/comparison.png").width > 500
    accuracy = {(row["data"], row["model"]): row["accuracy"] for row in comparison["rows"]}
    for row, unit in zip(comparison["differences"], ("subject", "image"), strict=True):
        assert row["difference"] == pytest.approx(accuracy[row["data"], "nano"] - accuracy[row["data"], "nano-1"])
        assert row["low"] <= row["difference"] <= row["high"] and row["resampled_by"] == unit
        assert len(predicted_files(tmp_path / "out" / row["data"] / "nano")) == row["images"] == 60


def test_the_paired_interval_agrees_with_scipy_and_widens_with_subjects():
    random = np.random.default_rng(0)
    gains = random.choice([-1.0, 0, 1], 40, p=[0.2, 0.5, 0.3]).repeat(10)
    for units, independent in ((np.arange(400), gains), (np.arange(400) // 10, gains[::10])):
        expected = bootstrap((independent,), np.mean, method="percentile", random_state=0).confidence_interval
        assert bootstrap_interval(gains, units) == pytest.approx(
            tuple(expected), abs=0.15 * (expected.high - expected.low)
        )


def test_evaluating_an_onnx_model_needs_no_torch(tmp_path):
    data = write_class_folders(tmp_path / "data", 4, names=["happy", "sad"])
    done = python(
        "from modeling_mimic.cli import main; main(); print('torch' in sys.modules)",
        *("evaluate", "nano", "--data", data, "--output", tmp_path / "out"),
    )
    assert done.stdout.endswith("report.html\nFalse\n"), done.stderr


def test_tsne_keeps_neighbours_as_well_as_scikit_learns():
    digits = load_digits().data[:300]
    theirs = TSNE(max_iter=500, init="random", random_state=0).fit_transform(digits)
    assert trustworthiness(digits, tsne(digits)) > trustworthiness(digits, theirs) - 0.01
    assert np.isfinite(tsne(np.ones((8, 3)))).all()


@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_a_folder_of_one_of_the_runs_splits_is_scored_whole(tmp_path, ferplus, split):
    faces = ferplus.split(split).labelled()[:400]
    for index, (face, label) in enumerate(zip(faces.images(), faces.labels, strict=True)):
        save(tmp_path / faces.classes[label] / f"{index}.png", face[..., 0])
    results = evaluate_model("nano", tmp_path)
    copies = np.isin(faces.digests, ferplus.split("train").trainable().digests).sum()
    assert (results["split"], results["images"], results["leaked_images"]) == ("all", 400, copies)


def test_calibration_error_counts_doubt_and_overconfidence_alike():
    probabilities = np.array([[0.6, 0.4]] * 10 + [[0.9, 0.1]] * 10)
    assert summarise(probabilities, np.array([0] * 15 + [1] * 5))["ece"] == pytest.approx((0.4 + 0.4) / 2)


def test_calibration_fits_the_temperature_to_the_lifted_logits():
    chance, lift = np.random.default_rng(0), np.array([0, 3.0, -3.0])
    true = chance.normal(0, 2, (5000, 3))
    labels = (true + chance.gumbel(size=true.shape)).argmax(axis=1)
    fitted = fit_calibration(2 * true - lift, labels, np.ones(3) / 3, 0, stated_lift=lift)
    assert fitted.temperature == pytest.approx(2, rel=0.06)
