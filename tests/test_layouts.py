"""The readers, on small trees in the documented layouts."""

import runpy
import shutil
import sys

import numpy as np
import pytest

from modeling_mimic import MimicError, load_faces
from modeling_mimic.data.layouts.ferplus import read_votes
from modeling_mimic.data.preparation import prepare
from modeling_mimic.data.splits import with_fold, with_validation
from modeling_mimic.labels import EXPRESSIONS
from modeling_mimic.tables import Row

from .support import ROOT, noise, save, write_class_folders


def listed(path, **options):
    faces = prepare(path, **options)
    rows = zip(faces.columns["name"], faces.columns["split"], faces.labels, strict=True)
    return {name.rpartition("/")[2]: (str(split), faces.classes[label]) for name, split, label in rows}


def pixel_rows(count=4):
    return [
        [str(index), " ".join(map(str, noise(index).ravel())), "PrivateTest" if index == 3 else "Training"]
        for index in range(count)
    ]


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: "\n".join(map(",".join, rows)),
        lambda rows: "\ufeff" + "\r\n".join(map(";".join, rows)) + "\r\n;;\r\n\r\n",
        lambda rows: "My export\n\n" + "\n\n".join(map("\t".join, rows)).upper(),
        lambda rows: "\n".join(", ".join(f'"{cell}"' for cell in row[::-1]) for row in rows),
    ],
)
def test_a_pixel_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "FER2013.csv").write_text(saved([["emotion", "pixels", "Usage"], *pixel_rows()]), newline="")
    assert list(listed(tmp_path).values()) == [
        ("train", "anger"),
        ("train", "disgust"),
        ("train", "fear"),
        ("test", "happiness"),
    ]
    np.testing.assert_array_equal(prepare(tmp_path).images()[2, ..., 0], noise(2))


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [(0, "9", "emotion"), (1, "1 2 3", "pixels"), (1, "1 x", "pixels"), (2, "Later", "Usage")],
)
def test_a_malformed_row_is_named(tmp_path, column, value, cause):
    rows = pixel_rows()
    rows[1][column] = value
    (tmp_path / "fer2013.csv").write_text("\n".join(map(",".join, [["emotion", "pixels", "Usage"], *rows])))
    with pytest.raises(MimicError, match=f"fer2013.csv, line 3: {cause}"):
        prepare(tmp_path)


def test_rafdb_official_and_kaggle(tmp_path):
    expected = {
        "train_00001": ("train", 1, "surprise"),
        "train_00002": ("train", 7, "neutral"),
        "test_0001": ("test", 4, "happiness"),
    }
    for index, (name, (split, number, _)) in enumerate(expected.items()):
        save(tmp_path / "official/basic/Image/aligned" / f"{name}_aligned.jpg", noise(index, 100))
        save(tmp_path / "official/basic/Image/original" / f"{name}.jpg", noise(index, 300))
        save(tmp_path / "kaggle/DATASET" / split / str(number) / f"{name}_aligned.jpg", noise(index, 100))
    labels = tmp_path / "official/basic/EmoLabel/list_patition_label.txt"
    labels.parent.mkdir()
    labels.write_text("\r\n".join(f"{name}.jpg {number}" for name, (_, number, _) in expected.items()))
    (tmp_path / "kaggle/train_labels.csv").write_text(
        "image,label\ntrain_00001_aligned.jpg,1\ntrain_00002_aligned.jpg,7\n"
    )
    for layout in ("official", "kaggle"):
        assert sorted(listed(tmp_path / layout).values()) == sorted(
            (split, label) for split, _, label in expected.values()
        )
        assert prepare(tmp_path / layout).pixels.side == 100
    labels.write_text("train_00001.jpg 11")
    with pytest.raises(MimicError, match="compound"):
        prepare(tmp_path / "official")


def test_affectnet_tables_with_boxes(tmp_path):
    header = "subDirectory_filePath,face_x,face_y,face_width,face_height,facial_landmarks,expression,valence,arousal\n"
    photo = np.zeros((100, 100), np.uint8)
    photo[20:60, 60:] = 200
    rows = [f"7/{index}.JPG,60,20,60,40,1;2;3,{index},0,0" for index in range(11)]
    for index in range(12):
        save(tmp_path / "Manually_Annotated_Images/7" / f"{index}.JPG", photo)
    (tmp_path / "Manually_Annotated_Images/7/0.JPG").write_bytes(b"")
    (tmp_path / "training.csv").write_text(
        header + "\n".join([*rows, "7/x.jpg,NULL,NULL,NULL,NULL,NULL,1,0,0", "7/gone.jpg,1,1,5,5,1,1,0,0"])
    )
    (tmp_path / "validation.csv").write_text("7/11.JPG,60,20,40,40,1;2,2,0,0\n")
    faces, found = prepare(tmp_path, size=32), listed(tmp_path)
    assert (found["3.JPG"], found["7.JPG"], found["11.JPG"]) == (
        ("train", "surprise"),
        ("train", "contempt"),
        ("test", "sadness"),
    )
    assert len(faces) == 8 and faces.images().mean() > 190
    assert sorted(name for name, _ in faces.info["skipped"]) == ["7/0.JPG", "7/gone.jpg", "7/x.jpg"]
    assert "contempt" not in prepare(tmp_path, "affectnet7").classes


def test_affectnet_arrays_never_unpickle(tmp_path):
    for split, number in (("train_set", 5), ("val_set", 6)):
        save(tmp_path / split / "images" / f"{number}.jpg", noise(number))
        (tmp_path / split / "annotations").mkdir()
        np.save(tmp_path / split / "annotations" / f"{number}_exp.npy", np.array(str(number)))
    assert listed(tmp_path) == {"5.jpg": ("train", "disgust"), "6.jpg": ("test", "anger")}
    np.save(tmp_path / "val_set/annotations/6_exp.npy", np.array(6, dtype=object))
    with pytest.raises(MimicError, match=r"6_exp\.npy"):
        prepare(tmp_path)


def test_official_ckplus_is_cropped_as_inference_crops(tmp_path, portrait, analyzer, yunet):
    from modeling_mimic.faces.crop import crop_face
    from modeling_mimic.faces.finding import find_faces

    for frame in range(1, 6):
        save(tmp_path / "cohn-kanade-images/S005/001" / f"S005_001_{frame:08}.png", portrait)
    (tmp_path / "Emotion/S005/001").mkdir(parents=True)
    (tmp_path / "Emotion/S005/001/S005_001_00000005_emotion.txt").write_text("   3.0000000e+00\n")
    faces = prepare(tmp_path, size=64, detector=str(yunet))
    assert faces.class_counts() == {"disgust": 3} and set(faces.columns["subject"]) == {"S005"}
    np.testing.assert_array_equal(
        faces.images()[0], crop_face(portrait, find_faces(analyzer.detector, portrait)[0], 64)
    )


def test_whole_photos_in_class_folders_are_cropped_and_crops_are_not(tmp_path, portrait):
    save(tmp_path / "photos/a/0.png", portrait)
    save(tmp_path / "crops/a/0.png", portrait[110:340, 150:380])
    assert [prepare(tmp_path / name).info["crop"] for name in ("photos", "crops")] == ["cascade", "none"]


def test_no_ckplus_subject_is_on_two_sides(tmp_path):
    for subject in range(20):
        for sequence, name in enumerate(["anger", "happy", "fear"][: 1 + subject % 3]):
            for frame in range(3):
                save(
                    tmp_path / "CK+48" / name / f"S{subject:03}_{sequence:03}_{frame:08}.png",
                    noise([subject, sequence, frame]),
                )
    faces, tested = prepare(tmp_path), []
    for fold in range(5):
        split = with_validation(with_fold(faces, fold, 5))
        people = [set(split.split(name).columns["subject"]) for name in ("train", "validation", "test")]
        assert all(people) and sum(map(len, people)) == 20
        tested += people[2]
    assert faces.info["dataset"] == "ckplus" and len(set(tested)) == len(tested) == 20


@pytest.mark.parametrize("seed", range(4))
def test_a_carved_validation_split_is_stratified_and_keeps_copies_together(tmp_path, seed):
    for name, count in (("many", 100), ("few", 20), ("single", 1)):
        for index in range(count):
            save(tmp_path / name / f"{index}.png", noise([count, index // 2], 8))
    faces = with_validation(prepare(tmp_path), seed)
    assert faces.split("validation").class_counts() == {"few": 2, "many": 10, "single": 0}
    assert not set(faces.split("validation").digests) & set(faces.split("train").digests)


def test_bare_numbers_need_the_name_of_their_data_set(tmp_path):
    write_class_folders(tmp_path, 1, names=["0", "2"])
    with pytest.raises(MimicError, match=r"bare numbers.*--dataset"):
        prepare(tmp_path)
    assert prepare(tmp_path, "folder").classes == ["0", "2"]
    with pytest.raises(MimicError, match="bare numbers"):
        prepare(tmp_path)
    assert prepare(tmp_path, "fer2013").classes == ["anger", "fear"]
    assert prepare(tmp_path, "affectnet8").classes == ["neutral", "sadness"]


def test_a_table_of_paths(tmp_path):
    for index in range(3):
        save(tmp_path / "images" / f"José {index}.png", noise(index))
    (tmp_path / "labels.csv").write_text(
        "File Name;Label;Split\nimages\\José 0.png;Happy;train\nJosé 1.PNG;SAD;Val\n\nimages/José 2.png;happy;test\n"
    )
    assert list(listed(tmp_path).values()) == [("train", "happiness"), ("validation", "sadness"), ("test", "happiness")]


def test_bad_and_stray_files_are_named_until_there_are_too_many(tmp_path):
    write_class_folders(tmp_path, 10)
    for name in (".DS_Store", "stripes/Thumbs.db", "stripes/empty.png"):
        (tmp_path / name).touch()
    save(tmp_path / "__MACOSX/stripes/0.png", noise(0))
    faces = prepare(tmp_path)
    assert len(faces) == 30
    assert {name for name, _ in faces.info["skipped"]} == {
        ".DS_Store",
        "stripes/Thumbs.db",
        "stripes/empty.png",
        "__MACOSX",
    }
    for index in range(5):
        (tmp_path / "stripes" / f"{index}.png").write_bytes(b"broken")
    with pytest.raises(MimicError, match="6 of 31 train images cannot be used"):
        prepare(tmp_path)


def test_the_cache_follows_the_source_and_survives_an_interruption(tmp_path, monkeypatch):
    write_class_folders(tmp_path, 2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(np, "savez", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
        prepare(tmp_path)
    first = prepare(tmp_path)
    assert len(first) == 6 and prepare(tmp_path, size=64).pixels.path == first.pixels.path
    save(tmp_path / "bright top/0.png", noise(99))
    np.testing.assert_array_equal(prepare(tmp_path).images()[0, ..., 0], noise(99))
    assert not first.pixels.path.exists()
    np.testing.assert_array_equal(load_faces(tmp_path)["train"][0]["image"], noise(99))
    save(tmp_path / "bright top/0.png", noise(98))
    np.testing.assert_array_equal(load_faces(tmp_path)["train"][0]["image"], noise(98))


@pytest.mark.parametrize("form", [[], ["--parquet"]])
def test_a_converted_data_set_reads_back_without_its_source(tmp_path, monkeypatch, form):
    source = write_class_folders(tmp_path / "source", 10, names=["sad", "happy"])
    before = with_validation(prepare(source))
    monkeypatch.setattr(sys, "argv", ["fer2013.py", str(source), "--output", str(tmp_path / "out"), *form])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(ROOT / "data_scripts" / "fer2013.py", run_name="__main__")
    shutil.rmtree(source)
    after = prepare(tmp_path / "out")
    for split in ("train", "validation"):
        np.testing.assert_array_equal(after.split(split).images(), before.split(split).images())
        np.testing.assert_array_equal(after.split(split).votes, before.split(split).votes)


def test_a_mistyped_hub_id_is_one_clear_error(hub):
    with pytest.raises(MimicError, match="someone/nothing is no path here"):
        prepare("someone/nothing")


def test_a_ferplus_repack_gets_its_official_splits_and_loses_its_augmented_copies(tmp_path):
    for index, name in enumerate(
        ["train/happy/fer0000001", "test/suprise/fer0028638", "test/sad/fer0032220", "test/sad/augmented_1"]
    ):
        save(tmp_path / "fer2013plus" / f"{name}.png", noise(index))
    assert sorted(listed(tmp_path).values()) == [
        ("test", "sadness"),
        ("train", "happiness"),
        ("validation", "surprise"),
    ]


@pytest.mark.parametrize(
    ("name", "dataset", "last"), [("ckextended.csv", "ckplus", "contempt"), ("train.csv", "fer2013", "neutral")]
)
def test_other_pixel_tables(tmp_path, name, dataset, last):
    (tmp_path / name).write_text(f'emotion,pixels\r\n{7 if dataset == "ckplus" else 6},"{pixel_rows()[0][1]}"\r\n')
    (tmp_path / "test.csv").write_text(f'pixels\r\n"{pixel_rows()[1][1]}"\r\n')
    assert prepare(tmp_path).info["dataset"] == dataset and list(listed(tmp_path).values()) == [("train", last)]


@pytest.mark.parametrize(("last", "stored"), [((8, 8), (8, 1)), ((9, 9), (32, 1)), ((8, 8, 3), (8, 3))])
def test_the_last_of_many_images_still_decides_how_all_are_stored(tmp_path, last, stored):
    for index in range(300):
        save(tmp_path / "a" / f"{index}.png", noise(index, 8))
    save(tmp_path / "b/0.png", np.full(last, 7, np.uint8))
    faces = prepare(tmp_path, size=32, crop="none")
    assert (len(faces), faces.pixels.side, faces.pixels.channels) == (301, *stored) and faces.images()[-1].max() == 7


@pytest.mark.parametrize(("votes", "label"), [([5, 5], None), ([6, 4], "neutral"), ([4, 3, 1, 1, 1], "neutral")])
def test_a_majority_is_over_half_of_the_votes_that_are_not_single(votes, label):
    columns = [*EXPRESSIONS, "unknown", "nf"]
    assert read_votes(Row("votes.csv", 1, dict(zip(columns, map(str, votes + [0] * 10), strict=False))))[0] == label


def test_a_published_test_split_is_in_no_fold(shapes):
    faces = prepare(shapes)
    for fold in range(3):
        folded = with_fold(faces, fold, 3)
        assert len(folded) == len(faces.split("train")) and not folded.among(faces.split("test").marks()).any()
