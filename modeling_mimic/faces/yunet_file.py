"""Getting YuNet's file from the Hub, and keeping it in the cache."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from .. import __version__
from ..errors import MimicError
from ..files import cache_folder, staged

REPOSITORY, FILE = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
_PATIENCE = 3  # seconds
_RETRY_AFTER = 3600  # seconds; until then an unreachable Hub costs no time


def fetch_yunet() -> Path | None:
    """Return the cached file, downloading it first if need be; None if the Hub does not give the right bytes."""
    file, failure = cache_folder() / FILE, cache_folder() / "yunet-unreachable"
    if file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == SHA256:
        return file
    if failure.exists() and time.time() - failure.stat().st_mtime < _RETRY_AFTER:
        return None
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    with suppress(Exception):  # whatever went wrong, the caller falls back and says so
        downloaded = try_to_load_from_cache(REPOSITORY, FILE)
        if not isinstance(downloaded, str):
            get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE), timeout=_PATIENCE)  # a download would retry for long
            downloaded = hf_hub_download(REPOSITORY, FILE)
        content = Path(downloaded).read_bytes()
        if hashlib.sha256(content).hexdigest() == SHA256:
            _keep(file, content)
            return Path(downloaded)
    _keep(failure, b"")
    return None


def rewritten_graph(file: Path) -> bytes:
    """Return the graph that `yunet_graph.rewrite` makes. Cached, as `onnx` is slow to import."""
    try:
        published = file.read_bytes()
    except OSError as error:
        raise MimicError(f"cannot read the detector {file}: {error.strerror}") from error
    cached = cache_folder() / f"yunet-{hashlib.sha256(published).hexdigest()[:16]}-{__version__}.onnx"
    if cached.is_file():
        return cached.read_bytes()
    from .yunet_graph import rewrite

    try:
        content = rewrite(published)
    except MimicError as error:
        raise MimicError(f"cannot use the detector {file}: {error}") from error
    _keep(cached, content)
    return content


def _keep(file: Path, content: bytes) -> None:
    with suppress(OSError), staged(file) as draft:  # a read-only home costs time, nothing more
        draft.write_bytes(content)
