import io
import json
import os
import shutil
import struct
import zlib
from dataclasses import asdict, replace

import numpy as np
import pytest
from PIL import Image

from modeling_mimic import Analyzer, MimicError
from modeling_mimic.faces.geometry import overlap
from modeling_mimic.images import decode

from .support import noise, save

FACES = {
    "2007_007763.jpg": 7,
    "2008_001322.jpg": 3,
    "two_people.jpg": 2,
    "derived_two_people_exif6.jpg": 2,
    "flower.jpg": 0,
}


def test_every_face_in_every_encoding_is_found(analyzer, photos):
    files = [file for file in sorted(photos.iterdir()) if file.suffix not in (".md", ".mp4")]
    assert len(files) >= 20
    assert {file.name: len(analyzer(file)) for file in files} == {file.name: FACES.get(file.name, 1) for file in files}


def test_boxes_agree_with_opencvs_own_yunet(analyzer, photos, yunet):
    import cv2

    image = decode(photos / "2007_007763.jpg")
    theirs = cv2.FaceDetectorYN.create(str(yunet), "", image.shape[1::-1], 0.7).detect(image[..., ::-1].copy())[1]
    for face, box in zip(analyzer(image), sorted(theirs[:, :4].tolist()), strict=True):
        assert overlap(face.box, box) > 0.8 and face.box[3] == pytest.approx(box[3], rel=0.2)


def test_one_photo_in_every_form_gives_the_same_faces(analyzer, photos):
    path = photos / "derived_two_people_exif6.jpg"
    array, expected = decode(path), analyzer(path)
    for form in (
        str(path),
        path.read_bytes(),
        Image.open(path),
        array,
        array / 255,
        array.astype(int),
        np.asfortranarray(array),
    ):
        assert analyzer(form) == expected
    assert all(
        sum(face["scores"].values()) == pytest.approx(1) for face in json.loads(json.dumps([*map(asdict, expected)]))
    )


@pytest.mark.parametrize(
    "array", [np.full((9, 9, 3), 200.0), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 4)), np.full((4, 4), np.nan), None]
)
def test_an_ambiguous_array_is_refused(array):
    with pytest.raises(MimicError):
        decode(array)


def test_an_image_past_the_pixel_limit_is_refused_from_its_header():
    Image.new("1", (1, 1)).save(file := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 20_000, 15_000) + file.getvalue()[24:29]
    with pytest.raises(MimicError, match="limit of 250,000,000 pixels"):
        decode(file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:])


def test_a_twelve_megapixel_portrait_gives_one_face_with_the_right_box(analyzer, portrait):
    (small,), (large,) = analyzer(portrait), analyzer(Image.fromarray(portrait).resize((512 * 6, 600 * 6)))
    assert np.array(large.box) / 6 == pytest.approx(small.box, abs=15)


def test_a_small_face_in_a_large_photo_is_found(analyzer, portrait):
    photo = Image.new("RGB", (4000, 3000), "grey")
    photo.paste(Image.fromarray(portrait).resize((192, 225)), (3000, 500))
    (face,) = analyzer(photo)
    assert 3000 < face.box[0] < 3128 and 60 < face.box[3] < 100


def test_the_crop_levels_a_tilted_face(analyzer, portrait):
    from modeling_mimic.faces.crop import crop_face

    tilted = np.asarray(Image.fromarray(portrait).rotate(20, Image.Resampling.BILINEAR))
    (straight,), (face,) = analyzer.detector(portrait), analyzer.detector(tilted)
    crops = [
        crop_face(portrait, straight, 24),
        crop_face(tilted, face, 24),
        crop_face(tilted, replace(face, roll=0), 24),
    ]
    _, levelled, unlevelled = np.corrcoef([crop.ravel() for crop in crops])[0]
    assert levelled > unlevelled + 0.1


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 2), (40, 40_000)])
def test_odd_shapes_have_no_face(analyzer, shape):
    assert analyzer(np.zeros(shape, np.uint8)) == Analyzer(detector="cascade")(np.zeros(shape, np.uint8)) == []


def test_scores_do_not_depend_on_the_batch():
    classify, faces = Analyzer(cropped=True).classifier, [decode(noise(seed)) for seed in range(64)]
    np.testing.assert_allclose(
        classify(faces[::-1])[::-1], np.concatenate([classify([face]) for face in faces]), atol=1e-6
    )


def test_a_mixed_folder_gives_a_row_for_each_file_in_order(cli, tmp_path, portrait):
    good = save(tmp_path / "1 José.JPG", portrait)
    save(tmp_path / "2 blank.png", np.zeros((200, 200), np.uint8))
    (tmp_path / "3 empty.jpg").touch()
    (tmp_path / "4 cut.jpg").write_bytes(good.read_bytes()[:9000])
    (tmp_path / "5 pointer.png").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    (tmp_path / "6 broken.mp4").write_bytes(b"no video")
    shutil.copy(good, tmp_path / "7 얼굴.jpg")
    shutil.copy(good, os.fsdecode(bytes(tmp_path) + b"/8 \xff.jpg"))
    (tmp_path / "notes.txt").touch()
    status, output, _ = cli("predict", tmp_path, tmp_path / "gone.png", "--json")
    rows = [json.loads(line) for line in output.splitlines()]
    assert status == 1 and [row["status"] for row in rows] == ["ok", "no_face", *["error"] * 4, "ok", "ok", "error"]
    for row, cause in zip([*rows[2:6], rows[8]], ["empty", "damaged", "LFS", "video", "No such file"], strict=True):
        assert cause in row["error"]
    assert rows[0]["faces"] == rows[6]["faces"] and rows[0]["detector"] == "cascade"
    assert len(cli("predict", tmp_path)[1].splitlines()) == 9


def test_outputs_keep_names_as_text_and_overwrite_nothing(cli, tmp_path, portrait, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = save(tmp_path / "=cmd.jpg", portrait).read_bytes()
    assert cli("predict", "=cmd.jpg", "--output", "rows.csv", "--annotate", ".")[:2] == (0, "")
    assert (tmp_path / "rows.csv").read_text().splitlines()[1].startswith("'=cmd.jpg,,,ok")
    assert (tmp_path / "=cmd.jpg").read_bytes() == original != (tmp_path / "=cmd-2.jpg").read_bytes()
    assert "already exists" in cli("predict", "=cmd.jpg", "--output", "rows.csv")[2]


def test_a_tight_crop_without_a_face_gets_a_hint(cli, tmp_path):
    path = save(tmp_path / "crop.png", np.zeros((48, 48), np.uint8))
    assert "--cropped" in cli("predict", path)[2]
    assert json.loads(cli("predict", path, "--cropped", "--json")[1])["faces"][0]["box"] == [0, 0, 48, 48]
