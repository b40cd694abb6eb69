from itertools import islice

import av
import numpy as np
import pytest
from modeling_mimic.inference.video.tracking import Tracker
from PIL import Image

from modeling_mimic.faces.geometry import Detection
from modeling_mimic.inference.video.frames import read_video

from .support import write_video


def scene(portrait, *places):
    picture = Image.new("RGB", (480, 320), "grey")
    for place in places:
        picture.paste(Image.fromarray(portrait).resize((128, 150)), place)
    return np.asarray(picture)


def test_a_real_video_has_one_person_in_every_frame_and_nothing_is_written(analyzer, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = list(analyzer.run(photos / "carphone_pristine.mp4"))
    assert [[face.track for face in result.faces] for result in results] == [[1]] * 120
    assert results[-1].time == pytest.approx(119 / 29.97, abs=1e-3) and not list(tmp_path.iterdir())


def test_frames_without_a_face_keep_their_true_times(analyzer, portrait, tmp_path):
    times = [0, 0.04, 0.08, 0.5, 1.3]
    frames = [scene(portrait, *[(50, 50)] * present) for present in (1, 0, 1, 0, 1)]
    results = list(analyzer.run(write_video(tmp_path / "a.mp4", frames, times)))
    assert [result.status for result in results] == ["ok", "no_face", "ok", "no_face", "ok"]
    assert [result.time for result in results] == pytest.approx(times, abs=1e-3)


def test_two_people_who_pass_each_other_keep_their_ids(cli, analyzer, portrait, tmp_path, yunet):
    frames = [scene(portrait, (10 + 8 * step, 5), (340 - 8 * step, 160)) for step in range(40)]
    video = write_video(tmp_path / "two.mp4", frames, np.arange(40) / 25)
    ids = {(face.box[1] > 160, face.track) for result in analyzer.run(video) for face in result.faces}
    assert ids == {(False, 1), (True, 2)}
    assert cli("predict", video, "--annotate", tmp_path / "out", "--smooth", 0.3, "--detector", yunet)[0] == 0
    annotated = list(read_video(tmp_path / "out" / "two.mp4"))
    assert [time for _, time in annotated] == pytest.approx(np.arange(40) / 25, abs=1e-3)
    assert np.abs(annotated[5][0].astype(int) - frames[5]).max() > 100
    assert Image.open(tmp_path / "out" / "two-timeline.png").width > 500


def test_rotation_metadata_is_applied(analyzer, portrait, tmp_path):
    upright = scene(portrait, (300, 20))
    path = write_video(tmp_path / "phone.mp4", [np.rot90(upright).copy()] * 2, [0, 0.1])
    content = bytearray(path.read_bytes())
    matrix = content.index(b"tkhd") + 44  # the track header's display matrix: turn 90 degrees clockwise
    content[matrix : matrix + 20] = np.array([0, 65536, 0, -65536, 0], ">i4").tobytes()
    path.write_bytes(content)
    assert next(analyzer.run(path)).faces[0].box == pytest.approx(analyzer(upright)[0].box, abs=4)


@pytest.mark.parametrize(("name", "options"), [("cut.mkv", {}), ("cut.mp4", {"movflags": "faststart"})])
def test_a_truncated_video_ends_in_an_error_row(analyzer, photos, tmp_path, name, options):
    with av.open(photos / "carphone_pristine.mp4") as source, av.open(tmp_path / name, "w", options=options) as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            packet.stream = stream
            copy.mux(packet)
    assert {result.status for result in analyzer.run(tmp_path / name)} == {"ok"}
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:250_000])
    *good, last = analyzer.run(tmp_path / name)
    assert len(good) > 20 and last.status == "error"


def test_a_camera_gives_results_as_frames_come(analyzer, photos, monkeypatch):
    import cv2

    capture = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: capture(str(photos / "carphone_pristine.mp4")))
    results = list(islice(analyzer.run("camera"), 3))
    assert [(result.frame, result.status) for result in results] == [(0, "ok"), (1, "ok"), (2, "ok")]


def test_smoothing_has_the_stated_time_constant_and_ids_expire():
    tracker, face = Tracker(smoothing=0.5), [Detection((0, 0, 10, 10), 1, 10)]
    tracker.smooth(*tracker.identify(face, 0), np.array([1.0, 0]), 0)
    assert tracker.smooth(*tracker.identify(face, 0.5), np.array([0, 1.0]), 0.5)[0] == pytest.approx(1 / np.e)
    assert tracker.identify(face, 10) == [2]
