"""Each flow of the demo, in headless Chromium. Screenshots go to MIMIC_FER_SCREENSHOTS, if it is set."""

import os
import shutil
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.films import cuts, film
from benchmarks.video import repeated
from modeling_mimic import read_results
from modeling_mimic.inference.inputs import sample_photo
from modeling_mimic.inference.palette import class_colours
from modeling_mimic.labels import EXPRESSIONS

from .support import server
from .videos import frames_of

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")]
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    feed = tmp_path_factory.mktemp("camera") / "feed.mjpeg"
    feed.write_bytes(Path(sample_photo()).read_bytes() * 3)
    with sync_playwright() as playwright:
        options = [*_QUIET, *_FAKE_CAMERA, f"--use-file-for-fake-video-capture={feed}"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)


@pytest.fixture
def uploads(tmp_path):
    (tmp_path / "uploads").mkdir()
    return lambda: [file for file in (tmp_path / "uploads").rglob("*") if file.is_file()]


@pytest.fixture
def open_page(browser, tmp_path, uploads):
    """Return a function that starts the demo and opens it. No request may leave it, and no script may fail."""
    faults = []
    with ExitStack() as stack:

        def opened(*options, width=1280):
            demo = stack.enter_context(server("demo", *options, TMPDIR=tmp_path / "uploads"))
            page = stack.enter_context(browser.new_context(viewport={"width": width, "height": 800})).new_page()
            page.on(
                "request", lambda sent: sent.url.startswith((demo.address, "data:", "blob:")) or faults.append(sent)
            )
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.goto(demo.address, wait_until="networkidle")
            page.demo = demo
            return page

        yield opened
    assert faults == []


@pytest.fixture(scope="module")
def clips(tmp_path_factory, portrait):
    folder = tmp_path_factory.mktemp("clips")
    short = film(folder / "short.mp4", cuts([portrait[::2, ::2]], 20))
    return short, repeated(short, folder / "long.mp4", 500)


def choose(page, tab, path, name=None):
    page.get_by_role("tab", name=tab).click()
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": path.read_bytes()} if name else path
    page.locator(f"#{tab.lower()} input").set_input_files(file)
    return page.locator(f"#{tab.lower()}")


def downloaded(page, title, path):
    with page.expect_download() as download:
        page.get_by_role("link", name=title).click()
    download.value.save_as(path)
    return path


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("MIMIC_FER_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}-{page.viewport_size['width']}.png"), full_page=True)


def eventually(holds):
    assert any(holds() or time.sleep(0.05) for _ in range(1200))


@pytest.mark.parametrize("width", [1280, 360])
def test_a_group_photo_has_numbered_faces_with_their_own_scores(open_page, analyzer, photos, yunet, tmp_path, width):
    page, group = open_page("--detector", yunet, width=width), photos / "2007_007763.jpg"
    expect(page.get_by_role("button", name="Try the sample photo")).to_be_in_viewport()
    expect(page.locator("#cascade")).to_be_hidden()
    panel, faces = choose(page, "Photo", group), analyzer(group)
    expect(panel.locator(".card")).to_have_count(len(faces))
    assert panel.locator(".box .number").all_inner_texts() == [str(number + 1) for number in range(len(faces))]
    for face, card, box in zip(faces, panel.locator(".card").all(), panel.locator(".box").all(), strict=True):
        assert (f"{face.scores[face.label]:.0%}" if face.label else "cannot be read") in card.inner_text()
        colour = class_colours(EXPRESSIONS).get(face.label, "#ffffff")
        assert box.evaluate("box => box.style.getPropertyValue('--colour')") == colour
    picture, first = panel.locator(".stage img").bounding_box(), panel.locator(".box").first.bounding_box()
    assert picture["width"] > 0.6 * width
    assert (first["x"] - picture["x"]) / picture["width"] == pytest.approx(faces[0].box[0] / 500, abs=0.005)
    [saved] = read_results(downloaded(page, "Download the scores", tmp_path / "a.csv"))
    assert (saved.source, [face.label for face in saved.faces]) == (group.name, [face.label for face in faces])
    look(page, "photo")


def test_results_belong_to_the_named_file_and_an_error_stays(open_page, tmp_path, uploads):
    page = open_page()
    expect(page.locator("#cascade")).to_be_visible()
    page.get_by_role("button", name="Try the sample photo").click()
    expect(page.locator("#photo .card")).to_have_count(1)
    (tmp_path / "bad.jpg").write_text("text")
    panel = choose(page, "Photo", tmp_path / "bad.jpg", f"{MARKUP}.jpg")
    expect(panel.get_by_role("alert")).to_contain_text("not an image")
    assert panel.locator(".name").inner_text() == f"{MARKUP}.jpg" and not panel.locator(".card, img").count()
    look(page, "error")
    panel.get_by_role("button", name="Clear").click()
    expect(panel.get_by_role("alert")).to_be_hidden()
    expect(choose(page, "Video", tmp_path / "bad.jpg").get_by_role("alert")).to_contain_text("video")
    eventually(lambda: not uploads())


@pytest.mark.parametrize("width", [1280, 360])
def test_a_video_that_replaces_a_running_one_gets_its_own_results(open_page, clips, tmp_path, uploads, width):
    page, (short, long) = open_page(width=width), clips
    panel = choose(page, "Video", long)
    expect(panel.get_by_role("status")).to_contain_text("of 10,000 frames done")
    look(page, "progress")
    choose(page, "Video", short, f"={MARKUP}.mp4")
    expect(panel.get_by_role("status")).to_have_text("20 frames; 1 person with a readable face.")
    eventually(lambda: sum(file.name == "video.mp4" and file.parent.name != "annotated" for file in uploads()) == 1)
    eventually(lambda: panel.locator("video").evaluate("video => video.readyState") > 1)
    assert panel.locator(".timeline img").evaluate("image => image.naturalWidth") < 1.3 * width
    assert f"'={MARKUP}.mp4,1," in downloaded(page, "Each person", tmp_path / "people.csv").read_text()
    for link in panel.get_by_role("link").all():
        assert page.request.get(f"{page.demo.address}/{link.get_attribute('href')}").ok
    look(page, "video")
    page.reload()
    eventually(lambda: not uploads())


def test_a_stopped_video_keeps_what_was_done_and_a_closed_terminal_deletes_it(open_page, clips, tmp_path, uploads):
    page = open_page()
    panel = choose(page, "Video", clips[1])
    expect(panel.get_by_role("status")).to_contain_text("of 10,000 frames done")
    panel.get_by_role("button", name="Stop").click()
    expect(panel.get_by_role("status")).to_contain_text("Stopped after")
    rows = list(read_results(downloaded(page, "Every frame", tmp_path / "faces.csv")))
    assert 0 < len(rows) == len(frames_of(downloaded(page, "annotated video", tmp_path / "a.mp4"))) < 10_000
    choose(page, "Video", clips[1])
    expect(panel.get_by_role("status")).to_contain_text("of 10,000 frames done")
    page.demo.send_signal(signal.SIGHUP)
    page.demo.wait(60)
    assert not list((tmp_path / "uploads").iterdir())
    expect(panel.get_by_role("alert")).to_contain_text("no longer running")


def test_the_camera_stores_nothing_and_goes_off_when_it_is_left(open_page, uploads):
    page = open_page()
    page.get_by_role("tab", name="Camera").click()
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator("#camera .card")).to_have_count(1)
    track = page.locator("#camera video").evaluate_handle("video => video.srcObject.getVideoTracks()[0]")
    look(page, "camera")
    assert track.evaluate("track => track.readyState") == "live" and not uploads()
    expect(choose(page, "Photo", Path(sample_photo())).locator(".card")).to_have_count(1)
    assert track.evaluate("track => track.readyState") == "ended" and not page.locator("#camera .card").count()
