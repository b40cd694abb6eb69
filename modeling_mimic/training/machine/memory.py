"""Keeping freed memory for the next step of CPU training."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # from malloc.h


def reuse_freed_memory() -> None:
    """glibc hands large blocks back to the system, so each step would fault its activations in anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
