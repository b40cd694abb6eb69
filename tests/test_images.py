import hashlib
import io
import json
import multiprocessing
import os
import shutil
import struct
import zlib
from dataclasses import asdict, replace

import numpy as np
import pytest
from PIL import Image

from modeling_mimic import Analyzer, MimicError
from modeling_mimic.artifacts.folder import locate
from modeling_mimic.faces.crop import cut_square
from modeling_mimic.faces.geometry import overlap
from modeling_mimic.images import decode, decode_square, read_photo, resize

from .support import noise, python, save, write_video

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
        io.BytesIO(path.read_bytes()),
        Image.open(path),
        array,
        array / 255,
        array.astype(int),
        np.asfortranarray(array),
    ):
        assert analyzer(form) == expected
        assert [result.faces for result in (*analyzer.run(form), *analyzer.run([form]))] == [expected] * 2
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


def test_run_reads_each_array_before_the_caller_fills_it_again(analyzer, portrait):
    def frames():
        frame = np.empty_like(portrait)
        for image in (portrait, 0, portrait, 0):
            frame[:] = image
            yield frame
        yield 3

    results = list(analyzer.run(frames()))
    assert [result.status for result in results] == ["ok", "no_face", "ok", "no_face", "error"]
    assert results[2].source == "<image 2>" and results[0].faces == analyzer(portrait)


def test_a_pool_of_processes_maps_the_analyzer(analyzer, photos):
    paths = [photos / "astronaut.png", photos / "two_people.jpg"]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(analyzer, paths) == [analyzer(path) for path in paths]


def test_a_row_names_the_model_and_its_weights(analyzer):
    (result,) = analyzer.run("sample")
    digest = hashlib.sha256((locate("nano") / "model.onnx").read_bytes()).hexdigest()
    assert (result.model, result.model_digest) == ("nano", digest[:12])


@pytest.mark.parametrize(("mode", "name"), [("RGBA", "a.png"), ("LA", "a.png"), ("RGBA", "a.webp"), ("PA", "a.tiff")])
def test_what_is_transparent_is_neither_scored_nor_shown(cli, analyzer, tmp_path, portrait, mode, name):
    picture = Image.fromarray(portrait).convert(mode[:-1])
    picture.putalpha(0)
    picture.save(tmp_path / name, exact=True)
    assert len(analyzer(decode(tmp_path / name))) == 1  # the colours are in the file
    assert analyzer(tmp_path / name) == analyzer(np.asarray(picture.convert("RGBA"))) == []
    assert cli("predict", tmp_path / name, "--annotate", tmp_path / "out")[0] == 0
    assert decode(tmp_path / "out" / "a.jpg").min() > 250


@pytest.mark.parametrize("name", ["a.jpg", "a.bmp"])
def test_a_huge_photo_is_decoded_smaller_and_its_boxes_are_of_full_size(analyzer, tmp_path, portrait, name):
    canvas, exif = Image.new("RGB", (8100, 1300), "grey"), Image.Exif()
    canvas.paste(Image.fromarray(portrait).resize((1024, 1200)), (6000, 50))
    exif[0x0112] = 6
    (canvas.rotate(90, expand=True) if name == "a.jpg" else canvas).save(tmp_path / name, exif=exif)
    photo, (small,), (face,) = read_photo(tmp_path / name), analyzer(portrait), analyzer(tmp_path / name)
    assert (photo.pixels.shape, photo.size) == ((650, 4050, 3), (8100, 1300))
    assert face.box == pytest.approx(2 * np.array(small.box) + [6000, 50, 0, 0], abs=40)
    assert face.landmarks[2] == pytest.approx(2 * np.array(small.landmarks[2]) + [6000, 50], abs=20)


@pytest.mark.slow
def test_a_folder_of_200_megapixel_jpegs_takes_little_memory(tmp_path):
    Image.new("L", (16320, 12240), "grey").save(tmp_path / "0.jpg")
    for copy in range(1, 5):
        shutil.copy(tmp_path / "0.jpg", tmp_path / f"{copy}.jpg")
    code = "from modeling_mimic import Analyzer; print(len(list(Analyzer(threads=4).run(sys.argv[1]))))"
    done = python(code + "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])", tmp_path)
    results, kilobytes = map(int, done.stdout.split())
    assert results == 5 and kilobytes < 1_000_000


@pytest.mark.parametrize("output", ["out", "."])
@pytest.mark.slow
def test_annotated_copies_are_not_scored_by_a_later_run(cli, tmp_path, portrait, output):
    save(tmp_path / "a.jpg", portrait)
    write_video(tmp_path / "b.mp4", [portrait] * 2, [0, 0.1])
    first, second = (cli("predict", tmp_path, "--annotate", tmp_path / output)[1] for _ in range(2))
    assert first == second == cli("predict", tmp_path)[1]
    save(tmp_path / output / "a-2.jpg", portrait[:500])  # a photo takes a copy's place
    assert "a-2.jpg" in cli("predict", tmp_path)[1]


def test_decoding_to_a_square_gives_the_pixels_of_decoding_and_resizing(photos):
    for file in (file for file in photos.iterdir() if file.suffix not in (".md", ".mp4")):
        np.testing.assert_array_equal(decode_square(file, 40), resize(decode(file), 40, 40), file.name)


def test_an_upright_square_of_its_own_size_is_cut_out_pixel_for_pixel(portrait):
    assert (cut_square(portrait, (132, 232), 64, 0, 64) == portrait[200:264, 100:164]).all()
