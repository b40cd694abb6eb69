"""Ids follow people: through cuts, dissolves, absences and crossings."""

from itertools import islice, pairwise

import cv2
import numpy as np
import pytest

from benchmarks.films import cuts, film, on_grey, panning, pixels_of
from benchmarks.people import count
from modeling_mimic import Analyzer
from modeling_mimic.faces.crop import cut_square
from modeling_mimic.images import decode
from modeling_mimic.inference.video.appearance import Look, Patch

from .support import write_video


@pytest.fixture(scope="module")
def heads(analyzer, photos):
    """Portraits of different people, framed alike."""
    found = []
    for name in ("astronaut.png", "two_people.jpg", "hopper.jpg", "2008_001322.jpg", "2007_007763.jpg"):
        image = decode(photos / name)
        for x, y, width, height in (face.box for face in analyzer(image) if face.label):
            found.append(cut_square(image, (x + width / 2, y + height / 2), 1.7 * height, 0, 200))
    return [head for head in found if [bool(face.label) for face in analyzer(on_grey((head, 110, 50)))] == [True]]


def ids(results):
    return [[face.track for face in result.faces] for result in results]


def streamed(analyzer, frames, rate=25, smoothing=0.0):
    step = analyzer.stream(smoothing)
    return [step(frame, index / rate) for index, frame in enumerate(frames)]


@pytest.mark.parametrize("fps", [None, 1])
def test_a_real_video_has_one_person_in_every_frame_and_nothing_is_written(
    analyzer, photos, tmp_path, monkeypatch, fps
):
    monkeypatch.chdir(tmp_path)
    results = list(analyzer.run(photos / "carphone_pristine.mp4", fps=fps))
    assert ids(results) == [[1]] * (4 if fps else 120) and not list(tmp_path.iterdir())


def test_people_who_alternate_in_hard_cuts_share_no_id_and_get_their_own_back(analyzer, heads, tmp_path):
    chance = np.random.default_rng(0)
    order = [person for _ in range(3) for person in range(len(heads))]

    def another_shot(head):
        moved = cut_square(head, (100, 100), 200 * chance.uniform(0.92, 1.05), chance.uniform(-0.08, 0.08), 200)
        return cv2.convertScaleAbs(moved, alpha=chance.uniform(0.85, 1.1))

    video = film(tmp_path / "cuts.mp4", cuts([another_shot(heads[person]) for person in order], 5))
    counts = count(list(analyzer.run(video)), order, 5)
    assert len(heads) >= 8 and counts["shared_ids"] == 0 and counts["first_id"] >= 0.9 * counts["returns"]


@pytest.mark.parametrize("detector", ["yunet", "cascade"])
def test_no_smoothing_crosses_a_cut(analyzer, heads, detector):
    analyzer, frames = analyzer if detector == "yunet" else Analyzer(), list(cuts([heads[0], heads[2]], 5))
    plain, smoothed = streamed(analyzer, frames), streamed(analyzer, frames, smoothing=2)
    assert ids(smoothed) == [[1]] * 5 + [[2]] * 5
    assert smoothed[5].faces[0].scores == plain[5].faces[0].scores


def test_smoothing_has_the_stated_time_constant(analyzer, photos):
    plain, smoothed = (list(analyzer.run(photos / "carphone_pristine.mp4", seconds, end=1)) for seconds in (0, 0.5))
    expected = plain[0].faces[0].scores["neutral"]
    for before, now in pairwise(plain):
        expected += (now.faces[0].scores["neutral"] - expected) * (1 - np.exp((before.time - now.time) / 0.5))
    assert smoothed[-1].faces[0].scores["neutral"] == pytest.approx(expected)


@pytest.mark.parametrize("seconds", [0.4, 1.2])
def test_no_id_passes_through_a_dissolve(analyzer, heads, seconds):
    first, second = (on_grey((heads[index], 110, 50)) for index in (0, 2))
    blend = [cv2.addWeighted(first, 1 - share, second, share, 0) for share in np.linspace(0, 1, round(25 * seconds))]
    found = ids(streamed(analyzer, [first] * 25 + blend + [second] * 25))
    assert found[0] == [1] and [1] not in found[-15:] and len(set(map(tuple, found[-15:]))) == 1


def test_someone_who_is_gone_for_three_seconds_or_shown_larger_keeps_their_id(analyzer, photos):
    frames = pixels_of(photos / "carphone_pristine.mp4")
    away = frames[:60] + [np.zeros_like(frames[0])] * 90 + frames[60:]
    assert ids(streamed(analyzer, away, 30)) == [[1]] * 60 + [[]] * 90 + [[1]] * 60
    larger = frames[:60] + [cv2.resize(frame, None, fx=2, fy=2) for frame in frames[60:]]
    assert ids(streamed(analyzer, larger, 30)) == [[1]] * 120


def test_someone_who_walks_out_and_in_again_has_one_id_in_every_row(analyzer, heads, tmp_path):
    path = [*range(140, -220, -12), *[-220] * 50, *np.arange(-130, -50, 0.5), *range(-50, 140, 12)]
    results = list(analyzer.run(film(tmp_path / "a.mp4", (on_grey((heads[0], x, 50)) for x in path))))
    assert ids(results)[0] == ids(results)[-1] == [1]
    assert {face.track for result in results[80:] for face in result.faces} == {1}
    at_once = streamed(analyzer, pixels_of(tmp_path / "a.mp4"))
    assert ids(at_once)[-1] == [1] and {face.track for result in at_once[80:] for face in result.faces} > {1}


@pytest.mark.parametrize("apart", [0, 150])
def test_two_people_who_cross_keep_their_ids(analyzer, heads, tmp_path, apart):
    places = [(10 + 7 * step, 280 - 7 * step) for step in range(40)]
    frames = (on_grey((heads[0], left, 5), (heads[2], right, 5 + apart)) for left, right in places)
    results = list(analyzer.run(film(tmp_path / "a.mp4", frames)))
    assert (ids(results)[0], ids(results)[-1]) == ([1, 2], [2, 1])
    for result, (_, right) in zip(results, places, strict=True):
        in_front = [face for face in result.faces if abs(face.box[0] + face.box[2] / 2 - right - 100) < 15]
        assert 2 in [face.track for face in in_front]


def test_twins_in_one_frame_are_two_people(analyzer, heads):
    frames = [on_grey((heads[0], 20, 50))] * 3 + [on_grey((heads[0], 20, 50), (heads[0], 260, 50))] * 20
    assert ids(streamed(analyzer, frames)) == [[1]] * 3 + [[1, 2]] * 20


def test_a_moving_camera_loses_no_one_and_boxes_stay_on_their_faces(analyzer, photos):
    frames = list(islice(panning(decode(photos / "2007_007763.jpg"), 25, (1280, 720)), 25))
    results = streamed(analyzer, frames, 30)
    assert {tuple(face.track for face in result.faces if face.label) for result in results} == {tuple(range(1, 8))}
    followed, found = (
        [face.box for face in faces if face.label] for faces in (results[-1].faces, analyzer(frames[-1]))
    )
    assert np.abs(np.array(followed) - found).max() < 15


def test_frames_without_a_face_keep_their_true_times(analyzer, heads, tmp_path):
    times = [0, 0.04, 0.08, 0.5, 1.3]
    frames = [on_grey(*[(heads[0], 50, 50)] * present) for present in (1, 0, 1, 0, 1)]
    results = list(analyzer.run(write_video(tmp_path / "a.mp4", frames, times)))
    assert ids(results) == [[1], [], [1], [], [1]]
    assert [result.time for result in results] == pytest.approx(times, abs=1e-3)


def test_a_camera_gives_results_as_frames_come_and_its_files_when_it_is_stopped(cli, portrait, tmp_path, monkeypatch):
    class Camera:
        frames = 0

        def __init__(self, index):
            self.isOpened, self.release = lambda: True, lambda: None

        def read(self):
            if Camera.frames == 3:
                raise KeyboardInterrupt
            Camera.frames += 1
            return True, portrait[..., ::-1].copy()

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    status, output, _ = cli("predict", "camera", "--json", "--annotate", tmp_path, "--summary", tmp_path / "s.csv")
    assert (status, output.count('"track": 1'), len(pixels_of(tmp_path / "camera.mp4"))) == (130, 3, 3)
    assert "camera,1," in (tmp_path / "s.csv").read_text()


def test_looks_are_symmetric_and_hardly_change_with_exposure_or_a_shift():
    chance = np.random.default_rng(0)
    for _ in range(10):
        one, other = (cv2.resize(chance.integers(40, 200, (10, 10, 3), np.uint8), (36, 36)) for _ in range(2))
        look, apart = Look(one[:32, :32]), Look(other[:32, :32])
        assert look.difference(apart) == pytest.approx(apart.difference(look)) and look.difference(apart) > 0.6
        assert look.difference(Look(one[:32, :32] // 2)) < 0.1 and look.difference(Look(one[2:34, 1:33])) < 0.25
        pair = np.array([one[:32, :32], one[1:33, :32]], float)
        pair -= pair.mean(axis=(1, 2), keepdims=True)
        expected = 2 * (pair[0] * pair[1]).sum() / (pair**2).sum()
        assert Patch(one[:32, :32]).correlation(Patch(one[1:33, :32])) == pytest.approx(expected)
