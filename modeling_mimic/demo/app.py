"""The routes behind the demo's page. Photos and the camera's frames stay in memory."""

import asyncio
import functools
import json
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles

from ..images import read_photo
from ..inference.analyzer import Analyzer
from ..inference.inputs import sample_photo
from ..inference.palette import UNREADABLE, class_colours, ink_on
from ..inference.writers import csv_rows
from ..service.guarding import LARGEST_IMAGE, MEGABYTE, body_of, guarded_app, limited
from .jobs import SMOOTHING, Job, Jobs
from .pictures import as_address

LARGEST_VIDEO = 20_000 * MEGABYTE
_MOST_CAMERAS = 8
_REPORT_INTERVAL = 0.2  # seconds


def build_app(analyzer: Analyzer, jobs: Jobs) -> FastAPI:
    app = guarded_app("mimic-fer demo")
    camera = functools.lru_cache(_MOST_CAMERAS)(lambda _: analyzer.stream(SMOOTHING))

    def job_named(key: str) -> Job:
        if (job := jobs.get(key)) is None:
            raise HTTPException(404, "that video is no longer here; choose it again")
        return job

    @app.get("/about")
    def about() -> dict[str, Any]:
        colours = class_colours(analyzer.classes)
        return {
            "classes": [{"name": name, "colour": colour, "ink": ink_on(colour)} for name, colour in colours.items()],
            "unreadable": {"colour": UNREADABLE, "ink": ink_on(UNREADABLE)},
            "detector": analyzer.detector and analyzer.detector.name,
            "limits": {"photo": LARGEST_IMAGE, "video": LARGEST_VIDEO},
        }

    @app.get("/sample")
    def sample() -> FileResponse:
        return FileResponse(sample_photo())

    def analyse_photo(content: bytes, name: str) -> Response:
        photo, table = read_photo(content), csv_rows(analyzer.classes)
        result = analyzer.result(photo, name)
        # The page shows our decoding, since a browser reads neither HEIC nor TIFF.
        shown = {"picture": as_address(photo.pixels), "size": photo.size, "csv": table.header + table.text(result)}
        return _as_json({"faces": result.faces, **shown})

    @app.post("/photo")
    async def photo(request: Request, name: str) -> Response:
        return await run_in_threadpool(analyse_photo, await body_of(request), name)

    @app.post("/camera/{key}")
    async def frame(request: Request, key: str, time: float) -> Response:
        return _as_json(await run_in_threadpool(camera(key), await body_of(request), time))

    @app.post("/videos")
    async def video(request: Request, name: str) -> dict[str, str]:
        return {"key": await jobs.receive(name, limited(request, LARGEST_VIDEO))}

    @app.get("/videos/{key}")
    def watch(key: str) -> StreamingResponse:
        """A video is analysed, and kept, for as long as its page holds this connection open."""
        job = job_named(key)

        async def reports() -> AsyncIterator[str]:
            try:
                job.start()
                told = None
                while True:
                    if told is not (told := job.report):
                        yield f"data: {json.dumps(told)}\n\n"
                    await asyncio.sleep(_REPORT_INTERVAL)
            finally:
                jobs.discard(key)

        return StreamingResponse(reports(), media_type="text/event-stream")

    @app.post("/videos/{key}/stop")
    def stop(key: str) -> None:
        job_named(key).stop()

    @app.get("/videos/{key}/{file}")
    def download(key: str, file: str) -> FileResponse:
        if (path := job_named(key).files.get(file)) is None:
            raise HTTPException(404, "there is no such file")
        return FileResponse(path)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def _as_json(content: object) -> Response:
    return Response(json.dumps(content, default=vars), media_type="application/json")
