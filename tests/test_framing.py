"""`train`, `evaluate` and `predict` give a model the same framing of the same photo."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

from modeling_mimic import evaluate_model
from modeling_mimic.data.preparation import prepare
from modeling_mimic.faces import detection

from .support import save


def framed(portrait, side, size):
    """Return a square of `side` pixels around the face, whose crop takes 195."""
    box = (263 - side // 2, 219 - side // 2, 263 + side // 2, 219 + side // 2)
    return np.asarray(Image.fromarray(portrait).crop(box).resize((size, size), Image.Resampling.LANCZOS))


@pytest.mark.parametrize("size", [64, 224, 900])
@pytest.mark.parametrize(("side", "cropped"), [(200, False), (220, False), (330, True), (420, True)])
@pytest.mark.parametrize("detector", ["yunet", "cascade"])
@pytest.mark.slow
def test_the_faces_place_decides_the_crop_and_the_pictures_size_does_not(
    tmp_path, portrait, yunet, detector, side, cropped, size
):
    save(tmp_path / "a/0.png", framed(portrait, side, size))
    faces = prepare(tmp_path, detector=str(yunet) if detector == "yunet" else detector)
    assert faces.info["crop"] == (detector if cropped else "none")


@pytest.mark.parametrize("detector", ["yunet", "cascade"])
@pytest.mark.slow
def test_real_crops_stay_as_they_are(tmp_path, ferplus, yunet, detector):
    for index, face in enumerate(ferplus[:64].images()):
        save(tmp_path / "a" / f"{index}.png", face[..., 0])
    assert prepare(tmp_path, detector=str(yunet) if detector == "yunet" else detector).info["crop"] == "none"


def test_evaluate_scores_portraits_as_predict_does_and_names_those_without_a_face(
    cli, tmp_path, portrait, yunet, monkeypatch
):
    monkeypatch.setenv("MIMIC_FER_DETECTOR", str(yunet))
    data = tmp_path / "data"
    for index, picture in enumerate([framed(portrait, 300, 256), framed(portrait, 340, 200)[:, ::-1], portrait]):
        save(data / "sad" / f"{index}.png", picture)
    save(data / "sad/wall.png", np.full((200, 200), 90, np.uint8))
    status, output, notices = cli("evaluate", "nano", "--data", data, "--output", tmp_path / "out")
    assert status == 0 and "cropped with yunet" in notices and "1 more images show no face" in output
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert (results["crop"], results["skipped"]) == ("yunet", [{"name": "sad/wall.png", "reason": "no face was found"}])
    with open(tmp_path / "out/predictions.csv") as file:
        for row in csv.DictReader(file):
            scores = json.loads(cli("predict", data / row["file"], "--json")[1])["faces"][0]["scores"]
            assert {name: float(row[f"score_{name}"]) for name in scores} == pytest.approx(scores, abs=1e-5)


def test_data_that_the_cascade_prepared_is_prepared_again_once_yunet_is_there(tmp_path, portrait, yunet, monkeypatch):
    monkeypatch.delenv("MIMIC_FER_DETECTOR")
    save(tmp_path / "sad/0.png", portrait)
    crops = []
    for available in (None, yunet, None):
        monkeypatch.setattr(detection, "fetch_yunet", lambda available=available: available)
        crops.append(evaluate_model("nano", tmp_path)["crop"])
    assert crops == ["cascade", "yunet", "yunet"]
