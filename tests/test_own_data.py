"""People's own folders and tables: their splits, subjects and labels are read as they meant them."""

import csv
import json
import os
import random

import datasets
import numpy as np
import pytest
from PIL import Image

from modeling_mimic import MimicError, load_faces
from modeling_mimic.data.arranging import arrange
from modeling_mimic.data.layouts.numbering import fer2013_order
from modeling_mimic.data.meaning import subject_key
from modeling_mimic.data.preparation import prepare
from modeling_mimic.data.reading import Reading
from modeling_mimic.labels import canonical

from .support import noise, save, write_class_folders


def write(folder, *names):
    for name in names:
        save(folder / name, noise(list(os.fsencode(name)), 8))
    return folder


def read(path, dataset=None, **options):
    """Return each image's split, class and subject, in the order of the names."""
    faces = prepare(path, dataset, crop="none", reading=Reading(**options))
    rows = zip(faces.columns["name"], faces.columns["split"], faces.labels, faces.columns["subject"], strict=True)
    return [
        f"{split} {faces.classes[label]} {subject_key(subject)}".strip() for _, split, label, subject in sorted(rows)
    ]


TREES = {
    "test/happy/Training_1.jpg train/happy/PrivateTest_2.jpg": ["test happiness", "train happiness"],
    "test/sad/PublicTest_1.jpg train/sad/fer0033000.png": ["test sadness", "train sadness"],
    "happy/test/1.png happy/train/1.png sad/Val/1.png": ["test happiness", "train happiness", "validation sadness"],
    "test_data/happy/1.png train_data/sad/1.png": ["test happiness", "train sadness"],
    "zip/Held-Out/calm/1.png zip/TrainingImages/calm/1.png": ["test calm", "train calm"],
    "test_project/calm/1.png test_project/tense/1.png": ["train calm", "train tense"],
    "faces_test/sad/1.png faces_train/sad/1.png val2017/sad/1.png": [
        "test sadness",
        "train sadness",
        "validation sadness",
    ],
    "test_clean/images/sad/1.png train_augmented/images/sad/1.png": ["test sadness", "train sadness"],
    "S01/happy/1.png S01/sad/1.png S02/sad/1.png": ["train happiness s1", "train sadness s1", "train sadness s2"],
    "calm/person 7/1.png tense/Person_07/1.png": ["train calm person7", "train tense person7"],
    "happy/subject3_a.png sad/subject4_a.png": ["train happiness subject3", "train sadness subject4"],
    "happy/clip a/1.png sad/clip b/1.png": ["train happiness", "train sadness"],
    "KDEF/AF01/AF01AFS.JPG KDEF/BF01/BF01HAHL.JPG KDEF/BM02/BM02SUFR.JPG": [
        "train fear f1",
        "train happiness f1",
        "train surprise m2",
    ],
    "KA.AN1.39.tiff YM.FE2.68.tiff": ["train anger ka", "train fear ym"],
    "test/YM.NE1.49.tiff train/KA.HA1.29.tiff": ["test neutral ym", "train happiness ka"],
    "sad/AF01ANS.JPG": ["train sadness f1"],
}


@pytest.mark.parametrize("tree", TREES)
def test_a_tree_of_folders(tmp_path, tree):
    names = tree.replace(".png ", ".png|").replace(".jpg ", ".jpg|").replace(".JPG ", ".JPG|").replace("ff ", "ff|")
    assert read(write(tmp_path, *names.split("|"))) == TREES[tree]


@pytest.mark.parametrize(
    ("tree", "option", "settled", "expected"),
    [
        ("ann/happy ann/sad bo/sad", "--folders subject/class", {"folders": "subject/class"}, "train sadness bo"),
        ("calm/ann tense/ann tense/bo", "--folders class/subject", {"folders": "class/subject"}, "train tense bo"),
        (
            "fold1/sad fold1/happy fold2/sad",
            "--splits",
            {"splits": {"fold1": "train", "fold2": "test"}},
            "test sadness",
        ),
        ("test/sad train/sad unseen/sad", "--splits 'unseen=", {"splits": {"unseen": "test"}}, "test sadness"),
        ("test/sad trainval/sad", "--splits 'trainval=", {"splits": {"TrainVal": "train"}}, "train sadness"),
        ("calm test_anxiety", "--folders class", {"folders": "class"}, "train test_anxiety"),
        ("test/sad train/sad train_old/sad", "train_old", {"splits": {"train_old": "skip"}}, "train sadness"),
    ],
)
def test_an_unclear_folder_stops_the_reading_and_its_option_settles_it(tmp_path, tree, option, settled, expected):
    write(tmp_path, *(f"{folder}/1.png" for folder in tree.split()))
    with pytest.raises(MimicError, match=option):
        read(tmp_path)
    assert read(tmp_path, **settled)[-1] == expected


def write_table(folder, header, *rows, name="labels.csv"):
    write(folder, *(f"images/{index}.png" for index in range(len(rows))))
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("\n".join([header, *(f"{index}.png,{row}" for index, row in enumerate(rows))]))
    return folder


@pytest.mark.parametrize(
    ("header", "first", "second", "expected"),
    [
        ("image,label,Partition", "Train", "TEST", "test sadness"),
        ("img,emotion,subset", "training", "hold-out", "test sadness"),
        ("File Name,Class,phase", "train_set", "dev", "validation sadness"),
        ("path,label,is_test", "0", "1", "test sadness"),
        ("path,label,isTrain", "TRUE", "False", "test sadness"),
        ("path,label,subject_id", "1", "007", "train sadness 7"),
        ("path,label,Person", "Ann", "Bo", "train sadness bo"),
        ("path,label,ParticipantID", "P-01", "P-02", "train sadness p2"),
        ("path,label,subject_age", "30", "30", "train sadness"),
    ],
)
def test_a_column_under_any_usual_name(tmp_path, header, first, second, expected):
    assert read(write_table(tmp_path, header, f"happy,{first}", f"sad,{second}"))[1] == expected


@pytest.mark.parametrize(
    ("column", "option", "settled", "expected"),
    [
        ("fold", "--split-column none", {"split_column": "none"}, "train sadness"),
        ("partition", "--splits '0=", {"splits": {"0": "train", "2": "test"}}, "test sadness"),
        ("group", "--subject-column 'group'", {"subject_column": "Group"}, "train sadness 2"),
        ("video_id", "--subject-column none", {"subject_column": "none"}, "train sadness"),
    ],
)
def test_an_unclear_column_stops_the_reading_and_its_option_settles_it(tmp_path, column, option, settled, expected):
    write_table(tmp_path, f"path,label,{column}", "happy,0", "happy,0", "sad,2", "sad,2")
    with pytest.raises(MimicError, match=f"{column}.*{option}"):
        read(tmp_path)
    assert read(tmp_path, **settled)[-1] == expected


def test_options_name_any_column_and_label(cli, tmp_path):
    write_table(tmp_path, "Bild,Gefühl,Wer,Teil", "froh,a,eins", "traurig,b,zwei", "weg,c,zwei")
    options = [
        "--image-column",
        "bild",
        "--label-column",
        "Gefühl",
        "--subject-column",
        "Wer",
        "--split-column",
        "Teil",
    ]
    renaming = ["--labels", "froh=happy", "weg=skip", "--splits", "eins=train", "zwei=test"]
    status, output, _ = cli("data", "inspect", tmp_path, *options, *renaming, "--json")
    test = json.loads(output)["splits"]["test"]
    assert (status, test["classes"], test["subjects"]) == (0, {"happiness": 0, "traurig": 1}, 1)
    assert "subjects from the column wer" in cli("data", "inspect", tmp_path, *options, *renaming)[1]
    assert "no column 'Alter'" in cli("data", "inspect", tmp_path, *options[:4], "--split-column", "Alter")[2]


@pytest.mark.parametrize("given", [".", "data", "data/legend.csv"])
def test_a_table_of_bare_names_finds_the_images_beside_it(tmp_path, given):
    write_table(tmp_path, "image,emotion", "happy", "sad", name="data/legend.csv")
    assert read(tmp_path / given) == ["train happiness", "train sadness"]


def test_a_tables_paths_and_its_own_folder_give_splits(tmp_path):
    write(tmp_path, "a/test/1.png", "a/train/1.png", "b/test/1.png", "b/train/1.png")
    (tmp_path / "a/labels.csv").write_text("path,label\ntest/1,sad\ntrain/1,happy")
    for split, label in (("test", "sad"), ("train", "happy")):
        (tmp_path / "b" / split / "metadata.csv").write_text(f"file_name,label\n1.png,{label}")
    assert read(tmp_path / "a") == read(tmp_path / "b") == ["test sadness", "train happiness"]


@pytest.mark.parametrize(
    ("name", "text"), [("info.csv", "file,split\n2.png,test\n1.png,train"), ("lists/test.txt", "sad/2.png 1\n")]
)
def test_a_list_beside_class_folders_gives_splits(tmp_path, name, text):
    write(tmp_path, "happy/1.png", "sad/2.png")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    assert read(tmp_path) == ["train happiness", "test sadness"]


def test_a_pattern_reads_ones_own_file_names(tmp_path):
    write(tmp_path, "0111b01.png", "1521c07.png", "cover.png")
    with pytest.raises(MimicError, match="--pattern"):
        read(tmp_path)
    names = {"pattern": "{subject:2}??{label:1}??", "labels": {"b": "happy", "c": "sad"}}
    assert read(tmp_path, **names) == ["train happiness 1", "train sadness 15"]
    assert read(write(tmp_path / "more", "ann-lee_calm_TEST_2.png"), pattern="{subject}_{label}_{split}_*") == [
        "test calm ann-lee"
    ]
    with pytest.raises(MimicError, match=r"not \{mood\}"):
        read(tmp_path, pattern="{mood}_*")


@pytest.mark.parametrize("names", ["[Anger, Happy]", "{0: Anger, 1: Happy}"])
def test_yolo_folders(tmp_path, names):
    picture = np.zeros((40, 40), np.uint8)
    picture[:20, 20:] = 200
    boxes = {"train": "1 0.5 0.5 1 1", "valid": "0 0.75 0.25 0.5 0.5\n1 0.25 0.5 0.5 1\n", "kept": "0 .5 .5 .99 .99"}
    for folder, lines in (boxes | {"train/damaged": "9 0.5 0.5 1 1"}).items():
        save(tmp_path / folder / "images/a.png", picture)
        (tmp_path / folder / "labels").mkdir()
        (tmp_path / folder / "labels/a.txt").write_text(lines)
    places = "train: ../train/images\nval: /elsewhere/valid/images\ntest: kept/images"
    (tmp_path / "data.yaml").write_text(f"{places}\nnames: {names}")
    assert read(tmp_path) == ["test anger", "train happiness", "validation anger", "validation happiness"]
    faces = prepare(tmp_path / "data.yaml")
    assert faces.split("validation").images().mean(axis=(1, 2, 3)).tolist() == [200, 0]
    assert "not a class of data.yaml" in dict(faces.info["skipped"])["train/damaged/images/a.png"]


def test_columnar_data_with_bytes_numbers_and_a_split_column(tmp_path):
    pictures = [save(tmp_path / f"{index}.png", noise(index, 8)).read_bytes() for index in range(2)]
    table = {"img_bytes": pictures, "cls": [3, 0], "Usage": ["Training", "PrivateTest"], "actor": [1, 2]}
    datasets.Dataset.from_dict(table).to_parquet(tmp_path / "data" / "all.parquet")
    assert read(tmp_path / "data", "fer2013") == ["train happiness 1", "test anger 2"]


def test_the_counts_of_fer2013_tell_the_order_of_its_numbers():
    alphabetical = dict(zip("0123456", (3995, 436, 4097, 7215, 4965, 4830, 3171), strict=True))
    assert [fer2013_order(alphabetical)[number] for number in "456"] == ["neutral", "sadness", "surprise"]
    assert fer2013_order(alphabetical | {"0": 12}) == {}


def test_a_stray_file_never_fails_a_folder(cli, tmp_path):
    data = write_class_folders(tmp_path / "data", 1)
    (data / "notes.csv").write_bytes("Größe;Notiz\n1;schön".encode("cp1252"))
    (data / "stripes/loop").symlink_to("loop")
    (data / "stripes/cut.png").write_bytes(b"\x89PNG")
    os.mkfifo(data / "stripes/pipe.png")
    write(data, os.fsdecode(b"stripes/caf\xe9.png"))
    skipped = json.loads(cli("data", "inspect", data, "--json")[1])["skipped"]
    assert {file["name"] for file in skipped} == {"notes.csv", "stripes/loop", "stripes/cut.png", "stripes/pipe.png"}
    status, _, notices = cli("data", "convert", data, "--output", tmp_path / "out", "--parquet")
    assert status == 0 and "caf\\xe9.png" in notices and len(prepare(tmp_path / "out")) == 4
    (data / "labels.csv").write_bytes("path,label\nstripes/0.png,böse".encode("cp1252"))
    assert "not UTF-8" in cli("data", "inspect", data)[2]


def test_a_sheet_overwrites_nothing(cli, tmp_path, shapes):
    photo = save(tmp_path / "photo.png", noise(0))
    for sheet, cause in ((photo, "already exists"), (tmp_path / "x.foo", "must end in")):
        status, _, error = cli("data", "inspect", shapes, "--sheet", sheet)
        assert (status, error.count("\n")) == (1, 1) and cause in error
    np.testing.assert_array_equal(Image.open(photo), noise(0))
    assert cli("data", "inspect", shapes, "--sheet", tmp_path / "new.jpg")[0] == 0
    assert Image.open(tmp_path / "new.jpg").format == "JPEG"


def test_a_deleted_photo_leaves_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MIMIC_FER_CACHE", str(tmp_path / "cache"))
    data, other = write_class_folders(tmp_path / "a", 3), write_class_folders(tmp_path / "b", 3, seed=1)
    load_faces(data), load_faces(data, crop="none"), arrange([prepare(other), prepare(data)], 48)
    pixels, name = np.asarray(Image.open(data / "stripes/2.png")).tobytes(), b"stripes/2.png"

    def traces():
        files = (file for file in (tmp_path / "cache").rglob("*") if file.is_file())
        contents = [file.read_bytes() for file in files]
        return sum(pixels in content for content in contents), sum(name in content for content in contents)

    assert traces()[0] == 3
    (data / "stripes/2.png").unlink()
    load_faces(data)
    assert traces() == (0, 1)  # the other folder has a file of that name


def test_copies_and_subjects_of_held_out_images_do_not_train(cli, tmp_path):
    write_table(
        tmp_path, "path,label,split,person", "sad,train,a", "happy,train,b", "sad,test,a", "sad,train,c", "sad,val,d"
    )
    (tmp_path / "images/3.png").write_bytes((tmp_path / "images/4.png").read_bytes())
    assert load_faces(tmp_path)["train"]["name"] == ["1.png"]
    assert load_faces(tmp_path, subject_column="none")["train"]["name"] == ["0.png", "1.png"]


def test_splits_are_carved_after_joining(tmp_path):
    first, second = write_class_folders(tmp_path / "a", 30), write_class_folders(tmp_path / "b", 20)
    write(second, "stripes/other size.png")  # so the two are stored at different sizes
    faces = arrange([prepare(first), prepare(second)], 64)
    train, validation = (set(faces.split(name).columns["name"]) for name in ("train", "validation"))
    assert len(validation) >= 6 and not train & validation


_SPELLINGS = {
    "train": ["train", "Training", "train_data", "TRAIN SET", "images-train"],
    "validation": ["val", "Validation", "valid_set", "dev"],
    "test": ["test", "Testing", "test_data", "holdout", "Test Images", "eval"],
}


def write_at_random(folder, chance):
    """Write a data set in some layout, and return each image's pixels, split, class and subject."""
    spelt = {split: chance.choice(names) for split, names in _SPELLINGS.items()}
    levels = chance.sample(["split", "label", "subject"], 3)
    in_table = chance.sample(levels, chance.randint(0, 3))
    titles = {
        "split": chance.choice(["split", "Partition", "SUBSET", "Usage", "data set"]),
        "label": chance.choice(["label", "Emotion", "class"]),
        "subject": chance.choice(["subject", "Subject ID", "person", "participant_no", "actor"]),
    }
    splits = chance.choice([["train", "test"], ["train", "validation"], list(spelt)])
    truth, rows = [], []
    for index in range(40):
        person = index % 10
        split = splits[person - 6] if 7 <= person < 6 + len(splits) else chance.choice(splits[:1] * 30 + splits)
        written = {"split": spelt[split], "label": chance.choice(["Happy", "sad"]), "subject": f"S{person:02}"}
        name = chance.choice(["img", "Training_", "PrivateTest_"]) + f"{index}.png"
        path = "/".join([*(written[level] for level in levels if level not in in_table), name])
        pixels = noise(chance.randrange(300), 8)  # some are copies
        save(folder / path, pixels)
        truth.append((pixels.tobytes(), split, canonical(written["label"]), f"s{person}"))
        rows.append([path, *(written[level] for level in in_table)])
    if in_table:
        with open(folder / "about.csv", "w", newline="") as file:
            table = csv.writer(file, delimiter=chance.choice(",;\t"))
            table.writerows([[chance.choice(["path", "Image", "file name"]), *map(titles.get, in_table)], *rows])
    return truth


@pytest.mark.parametrize("seed", range(60))
def test_nothing_that_is_marked_as_held_out_ever_trains(tmp_path, seed):
    chance = random.Random(seed)
    folders = [tmp_path / name for name in "ab"[: chance.randint(1, 2)]]
    truth = [row for folder in folders for row in write_at_random(folder, chance)]
    held_out = [row for row in truth if row[1] != "train"]
    pixels, people = {row[0] for row in held_out}, {row[3] for row in held_out}
    allowed = {(row[0], row[2]) for row in truth if row[0] not in pixels and row[3] not in people}
    faces = arrange([prepare(folder, crop="none") for folder in folders], 8)
    rows = zip(faces.images(), faces.labels, faces.columns["split"], faces.columns["subject"], strict=True)
    rows = [(image.tobytes(), faces.classes[label], split, subject) for image, label, split, subject in rows]
    assert {row[:2] for row in rows if row[2] == "train"} <= allowed <= {row[:2] for row in rows}
    assert len(faces.split("test")) == sum(row[1] == "test" for row in truth) and len(faces.split("train"))
    assert not {row[3] for row in rows if row[2] == "train"} & {row[3] for row in rows if row[2] != "train"}


def test_a_few_labels_in_a_subfolder_do_not_replace_the_class_folders(tmp_path):
    write(tmp_path, "happy/1.png", "happy/2.png", "sad/3.png")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/doubts.csv").write_text("file,label\n1.png,sad")
    assert read(tmp_path) == ["train happiness", "train happiness", "train sadness"]
