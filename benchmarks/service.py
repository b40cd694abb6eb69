"""`mimic-fer serve` under 32 clients for a minute, beside `Analyzer.batch` on the same cores."""

import argparse
import asyncio
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

from modeling_mimic import Analyzer

from .records import median_seconds, record

CLIENTS, SECONDS = 32, 60


async def client(port: int, image: bytes, until: float, statuses: list[int]) -> None:
    """It speaks bare HTTP, since it shares the cores with what it measures."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    request = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(image)}\r\n\r\n".encode() + image
    while time.monotonic() < until:
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        statuses.append(int(head.split()[1]))
    writer.close()


async def under_load(service: psutil.Popen, port: int, image: bytes) -> dict[str, float]:
    statuses: list[int] = []
    began, memory = time.monotonic(), []
    clients = asyncio.gather(*(client(port, image, began + SECONDS, statuses) for _ in range(CLIENTS)))
    for _ in range(6):
        await asyncio.sleep(SECONDS / 6)
        memory.append(service.memory_info().rss / 1e6)
    await clients
    rate, errors = len(statuses) / (time.monotonic() - began), len(statuses) - statuses.count(200)
    return {"per_second": rate, "errors": errors, "first_mb": memory[0], "last_mb": memory[-1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", required=True, type=Path)
    parser.add_argument("--detector", required=True)
    args = parser.parse_args()
    image, analyzer = args.photo.read_bytes(), Analyzer(detector=args.detector)
    before = median_seconds(lambda: analyzer.batch([image] * 300), 3)
    command = [sys.executable, "-m", "modeling_mimic", "serve", "--port", "0", "--detector", args.detector]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            figures = asyncio.run(under_load(service, int(re.findall(r":(\d+);", service.stdout.readline())[0]), image))
        finally:
            service.terminate()
    after = median_seconds(lambda: analyzer.batch([image] * 300), 3)
    record("video", ["service"], figures | {"batch_per_second": 600 / (before + after), "photo": args.photo.name})


if __name__ == "__main__":
    main()
