"""What every one of our servers refuses, and how it says so: a 4xx status and `{"error": cause}`."""

import ipaddress
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException as Refusal
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from .. import __version__
from ..errors import MimicError
from ..text import encodable

MEGABYTE = 1_000_000
LARGEST_IMAGE = 100 * MEGABYTE


def guarded_app(title: str, description: str = "", local: bool = True, schema: bool = False) -> FastAPI:
    """The stock documentation pages are off, since they load their scripts from the internet."""
    app = FastAPI(
        title=title,
        description=description,
        version=__version__,
        docs_url=None,
        redoc_url=None,
        openapi_url="/openapi.json" if schema else None,
    )
    for kind in (Refusal, MimicError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _explained)
    if local:
        app.add_middleware(_OwnMachineOnly)
    return app


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


async def limited(request: Request, most: int) -> AsyncIterator[bytes]:
    """Yield a body's pieces. One that states a larger size is refused unread, any other once it is too large."""
    too_large = HTTPException(413, f"the upload is over the limit of {most / MEGABYTE:,g} MB")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    async for piece in request.stream():
        if (most := most - len(piece)) < 0:
            raise too_large
        yield piece


async def body_of(request: Request, most: int = LARGEST_IMAGE) -> bytes:
    return b"".join([piece async for piece in limited(request, most)])


async def _explained(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, Refusal):
        return _refusal(error.status_code, str(error.detail))
    if isinstance(error, RequestValidationError):
        return _refusal(422, "{loc[1]}: {msg}".format(**error.errors()[0]))
    return _refusal(400, str(error) or "the upload was broken off")


def _refusal(status: int, cause: str) -> JSONResponse:
    return JSONResponse({"error": encodable(cause)}, status)


class _OwnMachineOnly:
    """Any web page that the user has open can send requests to loopback, under its own name too."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope["type"] == "http" else Headers()
        for address in (f"//{headers.get('host', 'localhost')}", headers.get("origin", "//localhost")):
            if not is_loopback(_host_of(address)):
                cause = f"this server answers its own machine only, not {address.removeprefix('//')}"
                return await _refusal(403, cause)(scope, receive, send)
        await self._app(scope, receive, send)


def _host_of(address: str) -> str | None:
    try:
        return urlsplit(address).hostname
    except ValueError:
        return None
