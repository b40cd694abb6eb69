"""The hardware and library versions that go with every measured figure."""

import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

from . import __version__

_LIBRARIES = ("torch", "transformers", "accelerate", "onnxruntime", "numpy")


def describe_environment() -> dict[str, Any]:
    """Describe this process. Only libraries that are in use are named."""
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    hardware: dict[str, Any] = {"cpu": named[1] if named else platform.machine(), "cores": os.cpu_count()}
    if torch := sys.modules.get("torch"):
        hardware["threads"] = torch.get_num_threads()
        if torch.cuda.is_initialized():
            hardware["gpu"] = torch.cuda.get_device_name()
    versions = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
    return {
        "hardware": hardware,
        "versions": {"python": platform.python_version(), "mimic-fer": __version__, **versions},
    }
