"""A job that is stopped keeps its rows, and goes on from them."""

import os
import pty
import subprocess
import sys
import termios
import time

import numpy as np
import pytest
import skimage.data

from benchmarks.films import cuts, film, pixels_of
from modeling_mimic import read_results

from .support import save

PREDICT = [sys.executable, "-m", "modeling_mimic", "predict"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, portrait):
    folder, one, other = (
        tmp_path_factory.mktemp("inputs"),
        portrait[50:400:2, 90:440:2],
        skimage.data.astronaut()[:256, 100:356],
    )
    for name in ("=a.jpg", "b\nc.jpg", "z.jpg"):
        save(folder / name, np.hstack([one, one]))
    (folder / "broken.jpg").write_bytes(b"no")
    film(folder / "m.mp4", (frame[::2, ::2] for frame in cuts([one, other, one, other[:, ::-1] // 3 * 2], 8)), 10)
    return folder


def essence(path):
    return [
        (each.source, each.frame, each.error, [(f.track, f.label) for f in each.faces]) for each in read_results(path)
    ]


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
@pytest.mark.slow
def test_a_job_cut_anywhere_ends_as_a_whole_one_does(cli, inputs, tmp_path, ending):
    whole = tmp_path / f"whole.{ending}"
    assert cli("predict", inputs, "--output", whole, "--smooth", 0.5)[0] == 1  # for the broken file
    content = whole.read_bytes()
    line_ends = np.flatnonzero(np.frombuffer(content, np.uint8) == 10) + 1
    assert {track for *_, faces in essence(whole) for track, _ in faces} >= {None, 1, 2}
    for length in [0, 7, *line_ends[:5], *np.random.default_rng(0).integers(0, len(content), 5), len(content)]:
        (cut := tmp_path / f"cut.{ending}").write_bytes(content[:length])
        assert cli("predict", inputs, "--output", cut, "--smooth", 0.5, "--resume")[0] == 1
        assert essence(cut) == essence(whole), length
    assert sorted(os.listdir(tmp_path)) == [cut.name, whole.name]


@pytest.mark.slow
def test_a_killed_job_leaves_whole_rows_and_no_broken_copy_and_goes_on(cli, inputs, tmp_path):
    video = film(tmp_path / "long.mp4", pixels_of(inputs / "m.mp4") * 12, 10)
    rows, copies = tmp_path / "rows.csv", tmp_path / "copies"
    options = [video, "--output", rows, "--annotate", copies, "--summary", tmp_path / "people.csv"]
    with subprocess.Popen([*PREDICT, *options]) as job:
        while not rows.exists() or rows.read_bytes().count(b"\n") < 40:
            assert job.poll() is None
            time.sleep(0.01)
        assert "another job" in cli("predict", *options, "--resume")[2]
        job.kill()
    kept = essence(rows)
    assert 30 < len(kept) < 384 and not list(copies.glob("[!.]*")) and not (tmp_path / "people.csv").exists()
    assert "add --resume" in cli("predict", *options)[2]
    assert "begun with --fps None, not 2" in cli("predict", *options, "--resume", "--fps", 2)[2]
    assert essence(rows) == kept
    assert cli("predict", *options, "--resume")[0] == 0
    assert essence(rows)[: len(kept)] == kept and [frame for _, frame, *_ in essence(rows)] == list(range(384))
    assert sorted(path.name for path in copies.iterdir())[1:] == ["long-timeline.png", "long.mp4"]
    assert len(pixels_of(copies / "long.mp4")) == 384
    assert cli("summarise", rows, "--output", tmp_path / "again")[0] == 0
    assert (tmp_path / "people.csv").read_text() == (tmp_path / "again" / "people.csv").read_text()


def test_resuming_makes_no_second_copy_and_takes_new_files(cli, portrait, tmp_path):
    options = [
        save(tmp_path / "in" / "b.jpg", portrait).parent,
        "--output",
        tmp_path / "r.csv",
        "--annotate",
        tmp_path / "out",
    ]
    cli("predict", *options)
    save(tmp_path / "in" / "a.jpg", portrait)
    assert cli("predict", *options, "--resume")[0] == 0
    assert sorted(path.name for path in (tmp_path / "out").glob("*.jpg")) == ["a.jpg", "b.jpg"]
    assert len(essence(tmp_path / "r.csv")) == 2


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_rows_of_another_job_and_other_files_are_left_alone(cli, inputs, tmp_path, ending):
    cli("predict", inputs / "z.jpg", "--output", rows := tmp_path / f"r.{ending}")
    for content, options, cause in (
        (rows.read_bytes(), [inputs / "z.jpg", "--model", "nano-1"], "model digest"),
        (rows.read_bytes(), [inputs / "z.jpg", "--cropped"], "detector"),
        (rows.read_bytes(), [inputs / "m.mp4"], "other inputs"),
        (b"my,own\ntable,1\n", [inputs / "z.jpg"], "cannot go on"),
        (b"my notes", [inputs / "z.jpg"], "cannot go on"),
    ):
        rows.write_bytes(content)
        assert cause in cli("predict", *options, "--output", rows, "--resume")[2] and rows.read_bytes() == content


def test_a_terminal_shows_the_frames_done_of_how_many(inputs, tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [*PREDICT, inputs / "m.mp4", "--output", tmp_path / "r.csv", "--start", "1"]
    subprocess.run(command, stdout=terminal, stderr=terminal, check=True)
    shown = os.read(screen, 10**5).decode()
    assert "0/22" in shown and "22/22" in shown and "frames" in shown


def test_smoothing_goes_on_from_the_last_row(cli, photos, yunet, tmp_path):
    options = [photos / "carphone_pristine.mp4", "--smooth", 2, "--detector", yunet, "--output"]
    cli("predict", *options, whole := tmp_path / "whole.jsonl")
    (cut := tmp_path / "cut.jsonl").write_text("".join(whole.read_text().splitlines(True)[:80]))
    cli("predict", *options, cut, "--resume")
    for ours, unbroken in zip(read_results(cut), read_results(whole), strict=True):
        assert ours.faces[0].track == 1 and ours.faces[0].scores == pytest.approx(unbroken.faces[0].scores, abs=0.02)
