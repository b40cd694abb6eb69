"""Reading videos as people have them, and writing their annotated copies."""

import math
from fractions import Fraction

import av
import numpy as np
import pytest

from modeling_mimic import Analyzer
from modeling_mimic.inference.video.frames import Video

from .videos import beeps_in, encode, frames_of, gaps_of, remux, textured

CODECS = {"mp4": "libx264", "mkv": "libx264", "avi": "mpeg4", "wmv": "wmv2", "flv": "flv", "ts": "libx264"}


@pytest.fixture(scope="module", params=CODECS)
def clip(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / f"clip.{request.param}"
    options = {"movflags": "faststart"} if request.param == "mp4" else {}
    return encode(path, textured(100), CODECS[request.param], **options)


def test_a_whole_video_has_every_frame_and_no_gap(clip):
    frames = frames_of(clip)
    assert [frame.number for frame in frames] == list(range(100)) and not gaps_of(clip)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(100) / 25, abs=1e-3)


def test_a_span_gives_the_same_frames_as_reading_from_the_start(clip):
    whole = frames_of(clip)
    for start, length, threads in zip(
        *np.random.default_rng(0).integers(3, 120, (2, 4)) / 32, (1, 2, 1, 2), strict=True
    ):
        part = frames_of(clip, threads, start=start, end=start + length)
        expected = [frame for frame in whole if start <= frame.time < start + length]
        assert [frame[:2] for frame in part] == [frame[:2] for frame in expected]
        assert all((got.pixels == frame.pixels).all() for got, frame in zip(part, expected, strict=True))


def test_a_start_is_sought_and_not_decoded_to(clip, monkeypatch):
    decoded, stamp = [], Video._stamp
    monkeypatch.setattr(Video, "_stamp", lambda self, frame: decoded.append(1) or stamp(self, frame))
    assert len(frames_of(clip, start=3.8)) == 5 and len(decoded) < 50


def test_a_video_that_is_cut_short_says_so(clip, tmp_path):
    cut = tmp_path / clip.name
    cut.write_bytes(clip.read_bytes()[: int(0.85 * clip.stat().st_size)])
    assert 60 < len(frames_of(cut)) < 100
    assert clip.suffix == ".ts" or "cut short" in gaps_of(cut)[-1].problem  # a stream states no length


@pytest.mark.slow
def test_damage_gives_an_error_row_and_then_the_rest(clip, tmp_path):
    content, damaged = bytearray(clip.read_bytes()), tmp_path / clip.name
    content[len(content) // 3 : len(content) * 5 // 12] = np.random.default_rng(0).bytes(
        len(content) * 5 // 12 - len(content) // 3
    )
    damaged.write_bytes(content)
    results = list(Analyzer(cropped=True).run([damaged, clip]))
    first = next(index for index, result in enumerate(results) if result.error)
    assert 0.8 < results[first].time < 2 and "damaged" in results[first].error
    assert sum(result.source == str(damaged) and not result.error for result in results[first:]) > 30
    assert sum(result.source == str(clip) for result in results) == 100


def test_random_damage_never_raises(clip, tmp_path):
    chance, analyzer = np.random.default_rng(1), Analyzer(cropped=True)
    for reach in (300, 3000, clip.stat().st_size):
        content = np.frombuffer(clip.read_bytes(), np.uint8).copy()
        content[chance.integers(0, reach, 40)] = chance.integers(0, 256, 40)
        (tmp_path / clip.name).write_bytes(content.tobytes())
        times = [result.time for result in analyzer.run(tmp_path / clip.name, fps=5) if not result.error]
        assert times == sorted(set(times))


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_a_pause_in_an_uneven_video_is_no_damage(tmp_path, ending):
    places = [*range(30), *range(60, 90)]
    path = encode(tmp_path / f"uneven.{ending}", textured(60), places=places, beep_at=1)
    assert [frame.time for frame in frames_of(path)] == pytest.approx(np.array(places) / 25, abs=2e-3)
    assert not gaps_of(path) and (ending != "mp4" or frames_of(path, start=2.8)[0].number == 40)


def test_times_rise_in_a_copy_into_avi_and_in_joined_streams(tmp_path):
    part = encode(tmp_path / "part.ts", textured(50), beep_at=1)
    (joined := tmp_path / "joined.ts").write_bytes(part.read_bytes() * 2)
    assert [frame.time for frame in frames_of(joined)] == pytest.approx(np.arange(100) / 25, abs=1e-3)
    assert [frame[:2] for frame in frames_of(joined, start=3)] == [frame[:2] for frame in frames_of(joined)[75:]]
    copy = encode(tmp_path / "reordered.avi", textured(50))
    assert [frame.time for frame in frames_of(copy)] == pytest.approx(np.arange(50) / 25, abs=1e-3)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_shown_as_ffmpeg_turns_and_mirrors_them(tmp_path, degrees, mirrored):
    stored = frames_of(encode(tmp_path / "plain.mp4", textured(2)))[0].pixels
    path = encode(tmp_path / "a.mp4", textured(2), prepare=lambda video: video.set_display_rotation(degrees, mirrored))
    turned = np.rot90(stored, degrees // 90)  # FFmpeg's angle is anticlockwise, and its mirror comes after
    assert (frames_of(path)[0].pixels == (turned[:, ::-1] if mirrored else turned)).all()


def test_a_title_in_latin_1_is_no_obstacle(tmp_path):
    path = encode(tmp_path / "a.mkv", textured(3), prepare=lambda video: video.metadata.update(title="CafXX"))
    path.write_bytes(path.read_bytes().replace(b"CafXX", b"Caf\xe9\xe9"))
    assert len(frames_of(path)) == 3


def test_fps_takes_the_first_frame_of_each_interval(cli, tmp_path):
    path = encode(tmp_path / "a.mp4", textured(100))
    results = list(Analyzer(cropped=True).run(path, start=1, end=3, fps=2))
    assert [(result.frame, result.time) for result in results] == [(25, 1), (38, 1.52), (50, 2), (63, 2.52)]
    assert len(list(Analyzer(cropped=True).run(path, fps=1000))) == 100
    assert cli("predict", path, "--json", "--start", "0:03.5")[1].count("\n") == 12


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--start", 9], "ends at 0.4 s, before the start"),
        (["--start", 2, "--end", 1], "must be after start"),
        (["--start", -1], "0 or more"),
        (["--fps", 0], "above 0"),
        (["--fps", "nan"], "above 0"),
        (["--resume"], "--output"),
    ],
)
def test_a_bad_span_names_its_cause(cli, tmp_path, options, cause):
    status, _, error = cli("predict", encode(tmp_path / "a.mp4", textured(10)), "--json", *options)
    assert status == 1 and cause in error


@pytest.mark.slow
def test_squeezed_pixels_give_the_labels_of_square_ones(cli, analyzer, photos, yunet, tmp_path):
    import cv2

    frames = [frame.pixels for frame in frames_of(photos / "carphone_pristine.mp4")[::3]]

    def sized(name, width, shape):
        def prepare(video):
            video.codec_context.sample_aspect_ratio, video.codec_context.options = shape, {"crf": "10"}

        return encode(tmp_path / name, [cv2.resize(frame, (width, 360)) for frame in frames], prepare=prepare)

    square, squeezed = sized("square.mp4", 480, Fraction(1)), sized("squeezed.mp4", 240, Fraction(2))
    pairs = [(a.faces[0], b.faces[0]) for a, b in zip(analyzer.run(square), analyzer.run(squeezed), strict=True)]
    assert sum(a.label == b.label for a, b in pairs) >= 36
    assert np.median([np.abs(np.array(a.box) / [2, 1, 2, 1] - b.box).max() for a, b in pairs]) < 4
    assert cli("predict", squeezed, "--annotate", tmp_path / "out", "--detector", yunet)[0] == 0
    copy = frames_of(tmp_path / "out" / "squeezed.mp4")[0]
    assert (copy.pixels.shape, copy.pixel_shape) == ((360, 240, 3), 2)


def test_the_annotated_copy_keeps_colours_times_and_sound(cli, tmp_path):
    def in_bt709(video):
        video.codec_context.colorspace = video.codec_context.color_primaries = video.codec_context.color_trc = 1

    places, green = [*range(40), *range(50, 85)], np.full((96, 128, 3), (20, 200, 40), np.uint8)
    path = encode(tmp_path / "a.mkv", [green] * 75, places=places, beep_at=2.5, prepare=in_bt709)
    assert cli("predict", path, "--annotate", tmp_path / "all", "--fps", 2)[0] == 0
    copy = tmp_path / "all" / "a.mp4"
    assert [frame.time for frame in frames_of(copy)] == pytest.approx(np.array(places) / 25, abs=1e-3)
    assert np.abs(frames_of(copy)[0].pixels.astype(int) - green).max() <= 5
    assert beeps_in(copy) == pytest.approx([2.5], abs=0.02)
    with av.open(str(copy)) as container:
        video, sound = (stream.codec_context for stream in container.streams)
        assert (video.name, video.pix_fmt, video.colorspace, sound.name) == ("h264", "yuv420p", 1, "aac")
    assert copy.read_bytes().index(b"moov") < copy.read_bytes().index(b"mdat")
    assert cli("predict", path, "--annotate", tmp_path / "part", "--start", 2.2, "--end", 3)[0] == 0
    assert len(frames_of(tmp_path / "part" / "a.mp4")) == 20
    assert beeps_in(tmp_path / "part" / "a.mp4") == pytest.approx([0.3], abs=0.02)


def test_the_sound_of_joined_streams_stays_in_step(cli, tmp_path):
    (joined := tmp_path / "joined.ts").write_bytes(encode(tmp_path / "a.ts", textured(50), beep_at=1).read_bytes() * 2)
    cli("predict", joined, "--annotate", tmp_path / "out")
    assert beeps_in(tmp_path / "out" / "joined.mp4") == pytest.approx([1, 3], abs=0.05)


def test_a_real_video_in_another_container_gives_the_same_results(analyzer, photos, tmp_path):
    source = photos / "carphone_pristine.mp4"
    pairs = zip(analyzer.run(source), analyzer.run(remux(source, tmp_path / "a.ts")), strict=True)
    assert all(a.faces == b.faces and math.isclose(a.time, b.time, abs_tol=1e-4) for a, b in pairs)
