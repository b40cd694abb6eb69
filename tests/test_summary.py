import csv
import json
from itertools import pairwise

import numpy as np
import pandas
import pympi
import pytest
from PIL import Image

from benchmarks.films import cuts, film
from modeling_mimic import Face, MimicError, Result, read_results, summarise
from modeling_mimic.inference.summary.episodes import Episodes
from modeling_mimic.inference.writers import csv_rows, json_lines

CLASSES = ["neutral", "=Big smile"]


def face(track, smile):
    if smile is None:
        return Face([0, 0, 9, 9], track, unreadable="turned_away")
    return Face([0, 0, 9, 9], track, CLASSES[smile > 0.5], dict(zip(CLASSES, (1 - smile, smile), strict=True)))


def frames(*shown):
    return [
        Result("=a.mp4", index, time, "ok" if faces else "no_face", faces=faces)
        for index, (time, faces) in enumerate(shown)
    ]


def saved(path, results):
    written = (csv_rows if path.suffix == ".csv" else json_lines)(CLASSES)
    path.write_text(written.header + "".join(map(written.text, results)), newline="")
    return path


def table(path):
    with open(path, newline="") as rows:
        return list(csv.DictReader(rows))


@pytest.fixture(scope="module")
def uneven():
    """Three people at random, in frames that are shown for very different times."""
    chance = np.random.default_rng(0)
    times = np.cumsum([0, *chance.choice([0.02, 0.04, 0.7], 199)]).round(2).tolist()
    shown = [
        [face(track, chance.choice([None, 0.1, 0.3, 0.9])) for track in (1, 2, 5) if chance.random() < 0.7]
        for _ in times
    ]
    return frames(*zip(times, [*shown[:-1], []], strict=True))


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_totals_and_bins_weigh_by_time_as_pandas_does(cli, uneven, tmp_path, ending):
    assert cli("summarise", saved(tmp_path / f"r.{ending}", uneven), "--output", tmp_path / "out", "--bin", 7)[0] == 0
    ticks = pandas.DataFrame(
        (
            tick // 700,
            each.track,
            each.label and float(each.label != "neutral"),
            each.scores and each.scores[CLASSES[1]],
        )
        for now, then in pairwise(uneven)
        for tick in range(round(100 * now.time), round(100 * then.time))
        for each in now.faces
    ).set_axis(["bin", "person", "smiles", "score"], axis=1)
    for name, keys in (("people", ["person"]), ("bins", ["person", "bin"])):
        got, groups = pandas.read_csv(tmp_path / "out" / f"{name}.csv"), ticks.groupby(keys)
        assert got["seconds_seen"].tolist() == pytest.approx((groups.size() / 100).tolist())
        assert got["seconds_readable"].tolist() == pytest.approx((groups["score"].count() / 100).tolist())
        for column, reference in (("mean", "score"), ("share", "smiles")):
            expected = groups[reference].mean().tolist()
            assert got[f"{column}_=Big smile"].tolist() == pytest.approx(expected, abs=1e-6, nan_ok=True)
        assert set(got["source"]) == {"'=a.mp4"}


def test_episodes_pass_over_flicker_end_at_gaps_and_open_in_an_elan_reader(tmp_path):
    smiles = [0.1] * 10 + [0.9] + [0.1] * 9 + [0.9] * 10 + [None] * 5 + [0.9] * 5
    summarise(frames(*((index / 10, [face(3, smile)]) for index, smile in enumerate(smiles))), tmp_path)
    expected = [(0, 2000, "neutral"), (2000, 3000, "=Big smile"), (3500, 4000, "=Big smile")]
    assert pympi.Eaf(str(tmp_path / "=a.eaf")).get_annotation_data_for_tier("person 3") == expected
    rows = table(tmp_path / "episodes.csv")
    assert [
        (1000 * float(row["start"]), 1000 * float(row["end"]), row["label"].lstrip("'")) for row in rows
    ] == expected


def test_episodes_cover_the_readable_time_once_and_name_labels_that_they_hold():
    chance = np.random.default_rng(0)
    for shortest in (0, 3, 10):
        labels = np.repeat(chance.choice(["a", "b", "c", ""], 300), chance.integers(1, 7, 300))
        episodes, covered = Episodes(shortest), np.zeros(len(labels), int)
        for tick in np.flatnonzero(labels != ""):
            episodes.add(labels[tick], tick, tick + 1)
        for each in episodes.finished():
            covered[each.start : each.end] += 1
            held = labels[each.start : each.end]
            assert each.label in held and (shortest or set(held) == {each.label})
        assert (covered == (labels != "")).all()


def test_lost_frames_and_removed_rows_count_for_no_one(tmp_path):
    results = frames(*((index / 10, [face(1, 0.9)]) for index in range(100)))
    damage = Result("=a.mp4", time=2.0, status="error", error="the video is damaged")
    summarise([*results[:20], damage, *results[50:70], *results[90:]], tmp_path)
    assert float(table(tmp_path / "people.csv")[0]["seconds_seen"]) == pytest.approx(5)


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_summary(uneven, tmp_path):
    header, *rows = csv.reader(saved(tmp_path / "clean.csv", uneven).read_text().splitlines())
    numbers = [
        [cell if index == 0 else cell.replace(".", ",") or "NA" for index, cell in enumerate(row)] for row in rows
    ]
    header[:13] = map(str.upper, header[:13])
    lines = ["Study 1", "", ";".join(header), *map(";".join, sorted(numbers, key=lambda row: row[6])), ";;;"]
    (tmp_path / "saved.CSV").write_text("\n".join(lines), "utf-8-sig")
    for name in ("clean.csv", "saved.CSV"):
        summarise(tmp_path / name, tmp_path / name[:5])
    for name in ("people.csv", "bins.csv", "episodes.csv"):
        assert table(tmp_path / "saved" / name) == table(tmp_path / "clean" / name)


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_results_are_read_back_as_they_were_written(cli, portrait, tmp_path, ending):
    video = film(tmp_path / "-é.mp4", cuts([portrait[::2, ::2]], 3))
    output = cli("predict", video, tmp_path / "none.jpg", "--json", "--output", tmp_path / f"r.{ending}")[1]
    assert [
        json.dumps(result, default=vars) for result in read_results(tmp_path / f"r.{ending}")
    ] == output.splitlines()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "x,y\n1,2", "no header with the columns"),
        ("a.csv", "source,time,track,label,score_a\nv,soon,1,a,1", "line 2: time is 'soon'"),
        ("a.csv", "source,time,track,label,score_a\nv,0,1,b,1", "'b' has no column of scores"),
        ("a.csv", "source,time,track,label,score_a\np.jpg,,,a,1", "no frame of a video"),
        ("a.jsonl", '{"source": "v", "time": "0", "faces": []}', "line 1: not a result"),
        ("a.csv", "source,time,track,label,status\nTotal,9,9,,", "line 2: status is ''"),
        ("a.csv", "source,time,track,label,frame\nv,,1,,3", "has no time"),
        ("a.csv", "source,time,track,label,score_a\nv,0,1,,1", "but no label"),
        ("a.jsonl", "", "no frame of a video"),
        ("a.mp4", "", "not a .csv or .jsonl"),
    ],
)
def test_a_bad_file_names_its_cause_and_leaves_nothing(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(MimicError, match=cause):
        summarise(tmp_path / name, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_predict_summarises_as_summarise_does_and_overwrites_nothing(cli, portrait, tmp_path):
    video, out = film(tmp_path / "a.mp4", cuts([portrait[::2, ::2]], 10)), tmp_path / "out"
    assert cli("predict", video, "--output", tmp_path / "r.csv", "--summary", tmp_path / "s.csv")[0] == 0
    assert cli("summarise", tmp_path / "r.csv", "--output", out, "--thumbnails")[0] == 0
    for ours, theirs in (("s.csv", "people.csv"), ("s-bins.csv", "bins.csv"), ("s-episodes.csv", "episodes.csv")):
        assert table(tmp_path / ours) == table(out / theirs) != []
    shades = [
        len(Image.open(path).getcolors(10**6)) for path in (tmp_path / "s-a-timeline.png", out / "a-timeline.png")
    ]
    assert shades[1] > shades[0] + 500  # a face
    assert "already exists" in cli("predict", video, "--summary", tmp_path / "s.csv")[2]
    assert "already exists" in cli("summarise", tmp_path / "r.csv", "--output", out)[2]
    (tmp_path / "mine.csv").write_text("my table")
    again = ["--output", tmp_path / "r.csv", "--resume", "--summary"]
    assert [cli("predict", video, *again, tmp_path / name)[0] for name in ("s.csv", "mine.csv")] == [0, 1]
    assert "no input is a video" in cli("predict", "sample", "--summary", tmp_path / "t.csv")[2]


def test_a_brief_appearance_shows_among_thirty_people_in_an_hour(tmp_path):
    shown = ((second, [face(1 + second // 120, 0.1), *[face(99, 0.9)] * (second == 1800)]) for second in range(3600))
    summarise(frames(*shown), tmp_path)
    plot = np.asarray(Image.open(tmp_path / "=a-timeline.png").convert("RGB"))[:-60]  # above the legend
    rows, columns = np.nonzero((plot == (0x56, 0xB4, 0xE9)).all(axis=2))
    assert np.ptp(columns) >= 5 and np.ptp(rows) >= 20


def test_the_rows_of_the_first_release_are_summarised(tmp_path):
    (tmp_path / "old.csv").write_text(
        "source,frame,time,status,error,detector,track,x,y,width,height,label,score_neutral,score_happiness\n"
        "a.mp4,0,0.0,ok,,yunet,1,5,5,40,50,neutral,0.75,0.25\na.mp4,1,0.5,no_face,,yunet,,,,,,,,\n"
    )
    summarise(tmp_path / "old.csv", tmp_path / "out")
    [row] = table(tmp_path / "out" / "people.csv")
    assert (row["seconds_readable"], row["mean_happiness"]) == ("0.5", "0.25")
