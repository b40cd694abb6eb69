"""Serving an app until it is stopped, in whichever way."""

import signal
import socket
from collections.abc import Iterable

import uvicorn
from fastapi import FastAPI

from ..errors import MimicError

_PATIENCE = 1  # seconds for open connections, at the end


def listen(host: str, ports: Iterable[int]) -> socket.socket:
    """Take the first port that is free."""
    for port in ports:
        try:
            return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            failure = f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}"
    raise MimicError(failure)


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: FastAPI, listener: socket.socket) -> None:
    """A closed terminal and `kill` end it as Ctrl-C does, so that the caller tidies up."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # not under nohup
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply would wait 40 ms for its second half
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=_PATIENCE)
    uvicorn.Server(config).run([listener])
