"""The demo's Gradio page."""

import tempfile
from pathlib import Path
from typing import Any

import gradio
import numpy as np
from PIL import Image

from ..errors import MimicError
from ..images import read_photo
from ..inference.analyzer import Analyzer
from ..inference.annotation import Annotator
from ..inference.drawing import draw_faces
from ..inference.inputs import Input, sample_photo

_SMOOTHING = 0.3  # seconds


def build_page(analyzer: Analyzer, scratch: str) -> gradio.Blocks:
    def on_picture(source: str | np.ndarray | None) -> tuple[Image.Image | None, Any]:
        if source is None:
            return None, None
        try:
            photo = read_photo(source)
        except MimicError as error:
            raise gradio.Error(str(error), print_exception=False) from error
        result, _ = next(analyzer.with_pictures([Input("", "image", photo=photo)]))
        if not result.faces:
            return draw_faces(photo, []), "No face was found"
        largest = max(result.faces, key=lambda face: (face.scores is not None, face.box[3]))
        return draw_faces(photo, result.faces), largest.scores or f"No face can be read {largest.reading()[0]}"

    def on_video(path: str) -> tuple[str, str]:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        with Annotator(folder) as annotator:
            for result, photo in analyzer.with_pictures([Input(path, "video")], _SMOOTHING):
                if result.error:
                    raise gradio.Error(result.error, print_exception=False)
                annotator.add(result, photo)
        return str(next(folder.glob("*.mp4"))), str(next(folder.glob("*.png")))

    def picture_outputs() -> list[Any]:
        return [
            gradio.Image(label="Faces", format="jpeg", height=420, buttons=["download"]),
            gradio.Label(label="The largest readable face"),
        ]

    with gradio.Blocks(title="mimic-fer", analytics_enabled=False, delete_cache=(60, 600)) as page:
        gradio.Markdown("# mimic-fer\nScores how a face looks, not what a person feels. Nothing leaves this machine.")
        with gradio.Tab("Photo"):
            with gradio.Row():
                # A file, not an image: Gradio's own decoding would bypass ours.
                photo = gradio.File(label="Photo", height=420)
                outputs = picture_outputs()
            photo.change(on_picture, photo, outputs)
            gradio.Button("Try the sample photo").click(lambda: on_picture(sample_photo()), None, outputs)
        with gradio.Tab("Camera"), gradio.Row():
            camera = gradio.Image(label="Camera", sources=["webcam"], streaming=True, height=420)
            camera.stream(on_picture, camera, picture_outputs(), stream_every=0.1)
        with gradio.Tab("Video"):
            with gradio.Row():
                video = gradio.File(label="Video", height=360)
                annotated = gradio.Video(label="People", height=360)
            video.upload(
                on_video, video, [annotated, gradio.Image(label="Expressions over time", buttons=["download"])]
            )
    return page
