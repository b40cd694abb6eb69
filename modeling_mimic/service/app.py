"""The routes of `mimic-fer serve`."""

import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor
from html import escape
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel

from ..inference.analyzer import Analyzer
from ..inference.results import Result
from ..inference.writers import json_lines
from .guarding import LARGEST_IMAGE, MEGABYTE, guarded_app
from .uploads import Upload, uploaded_image

_FILE = {"type": "string", "format": "binary"}
_BODIES = {
    "application/octet-stream": _FILE,
    "multipart/form-data": {"type": "object", "properties": {"file": _FILE}},
    "application/json": {
        "type": "object",
        "required": ["inputs"],
        "properties": {
            "inputs": {"type": "string", "contentEncoding": "base64"},
            "parameters": {"type": "object", "properties": {"top_k": {"type": "integer", "minimum": 1}}},
        },
    },
}


class Score(BaseModel):
    label: str
    score: float


class Problem(BaseModel):
    error: str


_TAKES_AN_IMAGE: dict[str, Any] = {
    "openapi_extra": {"requestBody": {"content": {kind: {"schema": schema} for kind, schema in _BODIES.items()}}},
    "responses": {400: {"model": Problem}, 413: {"model": Problem}},
}


def build_app(analyzer: Analyzer, workers: int, most_bytes: int = LARGEST_IMAGE, local: bool = True) -> FastAPI:
    """At most `workers` images are decoded at a time, however many wait."""
    about = (
        "Finds faces and scores their expressions. An image is the request's body, the one file of a form, or the "
        f"Hub's JSON, of up to {most_bytes / MEGABYTE:,g} MB. Nothing is stored. A refusal is a 4xx with its cause."
    )
    app, pool, as_json = (
        guarded_app("mimic-fer", about, local, schema=True),
        ThreadPoolExecutor(workers),
        json_lines([]),
    )

    async def analysed(upload: Upload) -> Result:
        return await asyncio.wrap_future(pool.submit(analyzer.result, upload.content, upload.name))

    @app.post("/predict", response_model=Result, **_TAKES_AN_IMAGE)
    async def predict(request: Request) -> Response:
        """Return the image's faces, as a line of `mimic-fer predict --json`."""
        result = await analysed(await uploaded_image(request, most_bytes))
        return Response(as_json.text(result), media_type="application/json")

    @app.post("/", **_TAKES_AN_IMAGE)
    async def classify(request: Request) -> list[Score]:
        """Answer in the Hub's image-classification form: the largest readable face's scores, or none, highest first."""
        upload = await uploaded_image(request, most_bytes)
        readable = [(face.box[3], face.scores) for face in (await analysed(upload)).faces if face.scores]
        scores = max(readable, key=lambda each: each[0])[1] if readable else {}
        ranked = sorted(scores.items(), key=lambda each: -each[1])[: upload.top_k]
        return [Score(label=label, score=score) for label, score in ranked]

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Say that the service is ready, and with which model and detector."""
        about = {"model_digest": analyzer.classifier.digest, "detector": analyzer.detector and analyzer.detector.name}
        return {"status": "ok", **about, "classes": analyzer.classes, "most_bytes": most_bytes}

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def documentation() -> HTMLResponse:
        return HTMLResponse(_page_about(app))

    return app


def _page_about(app: FastAPI) -> str:
    routes = "".join(
        f"<h2>{' '.join(route.methods or ())} {route.path}</h2><p>{escape(inspect.getdoc(route.endpoint) or '')}</p>"
        for route in app.routes
        if isinstance(route, APIRoute) and route.include_in_schema
    )
    return (
        '<!doctype html><meta name="viewport" content="width=device-width"><title>mimic-fer</title>'
        '<body style="font: 16px/1.5 system-ui; max-width: 46em; margin: 2em auto; padding: 0 1em">'
        f"<h1>mimic-fer {app.version}</h1><p>{escape(app.description)}</p>{routes}"
        '<p>Every field is in <a href="openapi.json">the OpenAPI schema</a>.</p>'
    )
