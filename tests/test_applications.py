"""Each interface for applications gives what the command line gives."""

import io
import json
import multiprocessing
from dataclasses import asdict

import cv2
import numpy as np
import pandas
import pytest
from PIL import Image

from benchmarks.films import cuts, film, pixels_of
from modeling_mimic import Analyzer, MimicError, locate, to_dataframe
from modeling_mimic.images import decode

from .support import python, save


def rounded(value):
    return json.loads(json.dumps(value, default=vars), parse_float=lambda text: pytest.approx(float(text), abs=1e-4))


def printed(cli, *arguments):
    return [json.loads(line) for line in cli("predict", *arguments, "--json")[1].splitlines()]


@pytest.mark.slow
def test_every_way_to_give_a_photo_gives_the_command_lines_faces(cli, portrait, tmp_path):
    path, analyzer, opencv = save(tmp_path / "a.png", portrait), Analyzer(), Analyzer(channels="bgr")
    [row] = printed(cli, path)
    forms = [path, path.read_bytes(), bytearray(path.read_bytes()), io.BytesIO(path.read_bytes()), Image.open(path)]
    bgr = cv2.imread(str(path))
    found = [*map(analyzer, forms), *analyzer.batch([*forms, portrait]), *opencv.batch([*forms, bgr])]
    found += [opencv(bgr), opencv(cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)), next(opencv.run([bgr])).faces]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found += pool.map(opencv, [bgr, path])
    assert row["faces"] and all(row["faces"] == rounded(faces) for faces in found)
    assert row["faces"] != rounded(analyzer(bgr)) and (bgr == cv2.imread(str(path))).all()


def test_batch_keeps_the_order_and_names_what_it_cannot_read(portrait):
    analyzer, blank = Analyzer(threads=2), np.zeros_like(portrait)
    assert list(map(len, analyzer.batch(np.stack([portrait, blank, portrait])))) == [1, 0, 1]
    assert analyzer.batch([]) == []
    with pytest.raises(MimicError, match="<image 1>: the file is not an image"):
        analyzer.batch([portrait, b"text"])
    with pytest.raises(MimicError, match="list of images"):
        analyzer.batch(portrait)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.slow
def test_a_stream_gives_the_command_lines_rows_from_one_reused_array(cli, photos, yunet, threads):
    video = photos / "carphone_pristine.mp4"
    rows = printed(cli, video, "--smooth", 0.3, "--detector", yunet, "--threads", threads)
    step, frames = Analyzer(detector=yunet, channels="bgr").stream(smoothing=0.3), pixels_of(video)
    buffer = np.empty_like(frames[0])
    for row, frame in zip(rows, frames, strict=True):
        buffer[:] = frame[..., ::-1]
        assert row | {"source": "<stream>"} == rounded(step(buffer, row["time"]))


def test_large_frames_give_the_same_results_on_any_number_of_threads(portrait, tmp_path):
    frames = (cv2.resize(frame, (1280, 720)) for frame in cuts([portrait[::2, ::2], portrait[::2, ::-2] // 2], 8))
    video = film(tmp_path / "a.mp4", frames)
    step = Analyzer(cropped=True).stream()
    expected = [step(frame, index / 25).faces for index, frame in enumerate(pixels_of(video))]
    for threads in (1, 3):
        found = [list(map(asdict, result.faces)) for result in Analyzer(cropped=True, threads=threads).run(video)]
        assert found == rounded(expected)


def test_a_stream_refuses_bad_times_and_frames_and_goes_on(portrait):
    step = Analyzer().stream()
    step(portrait, 1)
    for frame, time, cause in ((portrait, 0.5, "fell"), (portrait, np.nan, "number"), (None, 2, "NoneType")):
        with pytest.raises(MimicError, match=cause):
            step(frame, time)
    result = step(portrait, np.float32(1.5))
    assert (result.frame, result.faces[0].track) == (1, 1) and json.dumps(asdict(result))


def test_boxes_of_any_detector_are_framed_as_ours_and_keep_their_order(analyzer, photos):
    image = decode(photos / "2007_007763.jpg")
    ours = [face for face in analyzer(image) if face.label][::-1]
    assert list(map(asdict, analyzer(image, boxes=[face.box for face in ours]))) == rounded(ours)
    squares = [[x + w // 2 - h * 6 // 10, y, h * 12 // 10, h * 12 // 10] for x, y, w, h in (face.box for face in ours)]
    given = analyzer(image, boxes=np.array(squares))
    assert [face.box for face in given] == squares and [f.scores for f in given] == rounded([f.scores for f in ours])


def test_a_box_without_a_known_face_is_scored_as_it_is(portrait):
    [face] = Analyzer(cropped=True)(portrait, boxes=[[100, 104, 100, 100]])
    [crop] = Analyzer(cropped=True)(portrait[108:200, 104:196])
    assert face.scores == pytest.approx(crop.scores, abs=0.03) and face.confidence is None
    assert Analyzer()(portrait, boxes=[]) == []


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([10, 10, 50, 50], "even for one face"),
        ([[1, 2, 3], [1, 2, 3, 4]], "list of"),
        ([[0.1, 0.1, 0.5, 0.5]], "4 pixels or more"),
        ([[0, 0, 50, np.nan]], "4 pixels or more"),
        ([[0, 0, 50, 50], [900, 0, 50, 50]], "box 1 .* outside the 512x600"),
    ],
)
def test_bad_boxes_name_their_cause(portrait, boxes, cause):
    with pytest.raises(MimicError, match=cause):
        Analyzer()(portrait, boxes=boxes)


def test_a_dataframe_is_the_csv(cli, portrait, tmp_path):
    inputs = [film(tmp_path / "a.mp4", cuts([portrait[::2, ::2]], 2)), save(tmp_path / "b.png", portrait * 0), "sample"]
    cli("predict", *inputs, "--output", tmp_path / "r.csv")
    expected, table = (
        pandas.read_csv(tmp_path / "r.csv", dtype={"model_digest": str}),
        to_dataframe(Analyzer().run(inputs)),
    )
    assert table["track"].tolist()[:2] == [1, 1] and table["score_neutral"].dtype == float
    pandas.testing.assert_frame_equal(
        *(each.dropna(axis=1, how="all") for each in (table, expected)), check_dtype=False
    )


def test_the_pipeline_finds_faces_as_the_command_line_does(cli, portrait, tmp_path):
    from transformers import pipeline

    path = str(save(tmp_path / "a.png", portrait))
    [row], find = printed(cli, path, "--model", "nano-1"), pipeline("facial-expression", model=locate("nano-1"))
    assert (
        rounded([find(path), *find([portrait, Image.open(path)]), *find(each for each in [path])]) == [row["faces"]] * 4
    )
    assert find(portrait, boxes=[[0, 0, 50, 50]])[0]["box"] == [0, 0, 50, 50]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.slow
def test_the_pipeline_is_registered_whichever_is_imported_first(step):
    imports = ["import modeling_mimic", "from transformers import pipeline"][::step]
    use = (
        "from modeling_mimic.inference.inputs import sample_photo as s; print(len(pipeline('facial-expression')(s())))"
    )
    done = python("\n".join([*imports, use]))
    assert done.stdout == "1\n", done.stderr
