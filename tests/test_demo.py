import os
import re
import shutil
import subprocess
import sys

import psutil
import pytest

from modeling_mimic.inference.inputs import sample_photo

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


@pytest.fixture
def demo():
    command = [sys.executable, "-u", "-m", "modeling_mimic", "demo"]
    environment = os.environ | {"GRADIO_SERVER_NAME": "0.0.0.0", "GRADIO_SHARE": "True"}  # neither may take effect
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            assert {link.laddr.ip for link in server.net_connections() if link.status == "LISTEN"} == {"127.0.0.1"}
            yield address
        finally:
            server.terminate()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_analyses_a_photo_the_camera_and_a_video_without_leaving_the_machine(demo, photos, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    outside = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_QUIET + _FAKE_CAMERA
        ).new_page()
        page.set_default_timeout(90_000)
        page.route(
            lambda url: not url.startswith(demo), lambda route: (outside.append(route.request.url), route.abort())
        )
        page.goto(demo)
        page.locator("input[type=file]").first.set_input_files(sample_photo())
        expect(page.get_by_text("contempt")).to_be_visible(timeout=90_000)
        page.screenshot(path=tmp_path / "photo.png")
        page.get_by_role("tab", name="Camera").click()
        page.get_by_text("Click to Access Webcam").click()
        page.get_by_text("Record", exact=True).click()
        expect(page.get_by_text("No face was found")).to_be_visible(timeout=90_000)
        page.get_by_text("Stop", exact=True).click()
        page.get_by_role("tab", name="Video").click()
        page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(photos / "carphone_pristine.mp4")
        expect(page.get_by_role("tabpanel").locator("img")).to_be_visible(timeout=90_000)
        assert page.get_by_role("tabpanel").locator("video").get_attribute("src").endswith(".mp4")
        page.screenshot(path=tmp_path / "video.png")
    assert outside == []
