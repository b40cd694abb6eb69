"""The image in a request: as the body, in a form, or in the Hub's JSON. It stays in memory, and is never an address."""

import base64
import binascii
import json
import re
from typing import Any, NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from ..errors import MimicError
from .guarding import body_of, limited


class Upload(NamedTuple):
    content: bytes
    name: str = "<image 0>"
    top_k: int | None = None


async def uploaded_image(request: Request, most: int) -> Upload:
    kind = request.headers.get("content-type", "").lower()
    if kind.startswith("multipart/form-data"):
        return await _from_form(request, most)
    body = await body_of(request, most)
    return _from_json(body) if kind.startswith("application/json") else Upload(body)


async def _from_form(request: Request, most: int) -> Upload:
    parser = MultiPartParser(request.headers, limited(request, most), max_files=1)  # type: ignore[arg-type]
    parser.spool_max_size = most + 1  # beyond it, a file would go to the disk
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise MimicError(f"the form cannot be read: {getattr(error, 'message', error)}") from error
    try:
        for file in (value for value in form.values() if isinstance(value, UploadFile)):
            return Upload(await file.read(), *filter(None, [file.filename]))  # type: ignore[arg-type]
    finally:
        await form.close()
    raise MimicError("the form holds no file")


def _from_json(body: bytes) -> Upload:
    try:
        message: Any = json.loads(body)
        encoded, top_k = message["inputs"], (message.get("parameters") or {}).get("top_k")
        encoded = "".join(re.sub(r"^data:[^,]{0,100};base64,", "", encoded).split())
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise MimicError('the JSON must be {"inputs": "the image in base64", "parameters": {"top_k": 5}}') from error
    if top_k is not None and (type(top_k) is not int or top_k < 1):
        raise MimicError("top_k must be a whole number from 1")
    try:
        return Upload(base64.b64decode(encoded, validate=True), top_k=top_k)
    except (binascii.Error, ValueError) as error:
        raise MimicError("inputs must be the image itself, in base64; no address or path is opened") from error
