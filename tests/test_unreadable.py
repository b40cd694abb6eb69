"""Which faces get a label, and what the others get instead."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

from benchmarks.detection import pasted
from modeling_mimic import Analyzer, evaluate_model
from modeling_mimic.faces import pose
from modeling_mimic.faces.geometry import Detection, overlap
from modeling_mimic.images import decode

from .support import save, write_video


@pytest.fixture(scope="module", params=["yunet", "cascade"])
def either(request, yunet):
    return Analyzer(detector=yunet if request.param == "yunet" else "cascade")


def labels(faces):
    return [face.label for face in faces if face.label]


@pytest.mark.slow
def test_people_seen_from_behind_keep_their_boxes_and_ids_but_get_no_label(analyzer, photos):
    faces = [face for result in analyzer.run(photos / "one-by-one-person-detection.mp4") for face in result.faces]
    assert len(faces) > 40 and len(labels(faces)) <= 8 and all(face.track for face in faces)
    assert all((face.label is None) == (face.scores is None) == bool(face.unreadable) for face in faces)
    assert "turned_away" in {face.unreadable for face in faces}


@pytest.mark.parametrize("name", ["motorcycle_left.png", "motorcycle_right.png", "gravel.png", "chelsea.png"])
def test_things_and_animals_get_no_label(either, name):
    image = decode(Path(skimage.data.__file__).with_name(name))
    assert labels(either(image)) == labels(either(image[::-1])) == []


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("name", ["astronaut.png", "two_people.jpg", "2008_001322.jpg", "obama.jpg"])
def test_a_turned_photo_is_read_upright_or_not_at_all(either, photos, name, turns):
    image = decode(photos / name)
    turned = labels(either(np.rot90(image, turns)))
    assert turned == [] or sorted(turned) == sorted(labels(either(image)))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_face_that_is_read_upright_is_placed_in_the_photo_as_given(analyzer, photos, turns):
    portrait = decode(photos / "astronaut.png")[:400]
    (upright,), (face,) = analyzer(portrait), analyzer(np.rot90(portrait, turns))
    marks = np.zeros(portrait.shape[:2], int)
    x, y, width, height = upright.box
    marks[y : y + height, x : x + width] = 1
    marks[int(upright.landmarks[0][1]), int(upright.landmarks[0][0])] = 2
    rows, columns = np.rot90(marks, turns).nonzero()
    assert face.box == pytest.approx([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1], abs=1)
    assert face.landmarks[0] == pytest.approx(np.argwhere(np.rot90(marks, turns) == 2)[0, ::-1], abs=1.1)
    assert math.remainder(face.roll - upright.roll + 90 * turns, 360) == pytest.approx(0, abs=0.2)
    assert face.scores == pytest.approx(upright.scores, abs=0.02)


@pytest.mark.parametrize("degrees", [-50, -20, 20, 50])
def test_roll_follows_a_tilt(analyzer, portrait, degrees):
    (face,) = analyzer(Image.fromarray(portrait).rotate(-degrees, Image.Resampling.BILINEAR))
    assert face.label and face.roll == pytest.approx(degrees, abs=20)


@pytest.mark.parametrize("degrees", [-70, -45, 0, 30, 85])
def test_pose_of_a_head_model_that_is_turned_and_tilted(degrees):
    across, down, forward = np.array([[-1, 1, 0, -0.8, 0.8], [0, 0, 1.1, 2, 2], [0, 0, 0.8, 0, 0]])
    angle = math.radians(degrees)
    landmarks = (across * math.cos(angle) + forward * math.sin(angle) + 1j * down) * np.exp(0.3j) * 20 + (50 + 70j)
    assert (pose.yaw(landmarks), pose.roll(landmarks)) == pytest.approx((angle, 0.3))
    assert pose.frontality(landmarks) == pytest.approx(math.cos(angle))
    mirrored = Detection((0, 0, 1, 1), 1, 1, 0.3, tuple(landmarks)).mirrored(100)
    assert (pose.yaw(mirrored.landmarks), pose.roll(mirrored.landmarks)) == pytest.approx((-angle, mirrored.roll))


def test_a_mirror_image_gets_the_mirrored_faces(either, photos):
    image = decode(photos / "2007_007763.jpg")
    faces, mirrored = either(image), either(image[:, ::-1])
    assert len(faces) >= 3
    assert sorted(
        [image.shape[1] - x - width, y, width, height] for x, y, width, height in (f.box for f in mirrored)
    ) == [face.box for face in faces]


def spoiled(portrait):
    """Return the portrait made unreadable in each way. Its face lies at 176, 113, and is 175 by 212."""
    small, covered = Image.new("RGB", (200, 150), "grey"), portrait.copy()
    small.paste(Image.fromarray(portrait).resize((52, 61)), (60, 40))
    covered[215:330, 170:360] = (150, 190, 220)
    return {"too_small": np.asarray(small), "outside_frame": portrait[:, 265:], "unclear": covered}


@pytest.mark.parametrize("reason", ["too_small", "outside_frame", "unclear"])
def test_an_unreadable_face_keeps_its_box_and_gets_the_reason(analyzer, portrait, reason):
    (face,) = analyzer(spoiled(portrait)[reason])
    assert (face.unreadable, face.label, face.scores) == (reason, None, None)
    assert face.box[3] > 10 and 0.5 < face.confidence < 1 and overlap(face.box, (*face.landmarks[1], 1, 1))


def test_every_output_shows_the_reason_and_no_label(cli, tmp_path, portrait, yunet):
    cut = spoiled(portrait)["outside_frame"][:, :246]
    save(tmp_path / "in" / "a.png", cut)
    write_video(tmp_path / "in" / "b.mp4", [portrait[:, 150:396], cut, portrait[:, 150:396]], [0, 0.4, 0.8])
    command = ["predict", tmp_path / "in", "--detector", yunet, "--smooth", 1]
    table = cli(*command, "--annotate", tmp_path / "out")[1].splitlines()[1:]
    assert [line.startswith("(outside frame)  ") and "%" not in line for line in table] == [True, False, True, False]
    rows = [json.loads(line) for line in cli(*command, "--json", "--output", tmp_path / "rows.csv")[1].splitlines()]
    with open(tmp_path / "rows.csv") as file:
        for row, cells in zip(rows, csv.DictReader(file), strict=True):
            (face,) = row["faces"]
            assert (cells["label"], cells["unreadable"]) == (face["label"] or "", face["unreadable"] or "")
            assert (cells["score_fear"] == "") == (face["scores"] is None) and float(cells["yaw"]) == face["yaw"]
            assert [float(cells["nose_x"]), float(cells["nose_y"])] == face["landmarks"][2]
            assert (cells["model"], cells["model_digest"]) == ("nano", row["model_digest"])
    assert {path.name for path in (tmp_path / "out").glob("[ab]*")} == {"a.jpg", "b.mp4", "b-timeline.png"}


def test_crops_and_a_data_sets_images_are_always_scored(tmp_path, portrait, yunet, monkeypatch):
    monkeypatch.setenv("MIMIC_FER_DETECTOR", str(yunet))
    for name, image in zip(("happy", "sad", "angry"), spoiled(portrait).values(), strict=True):
        assert Analyzer(cropped=True)(save(tmp_path / name / "0.png", image))[0].label
    assert evaluate_model("nano", tmp_path, crop="detect")["images"] == 3


def test_most_grey_faces_without_their_surroundings_are_read(analyzer, ferplus):
    random = np.random.default_rng(0)
    read = [bool(labels(analyzer(pasted(face, random)))) for face in ferplus.split("validation").labelled()[:150].rgb()]
    assert np.mean(read) > 0.85
