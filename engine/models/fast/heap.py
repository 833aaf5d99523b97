"""Keeping a frame's working memory for the next frame."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MEGABYTE = 1 << 20


def keep_freed_memory() -> None:
    """Otherwise glibc gives it back after each frame, and faulting it in again takes a tenth of the time."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 24 * MEGABYTE)
        mallopt(M_TRIM_THRESHOLD, 128 * MEGABYTE)
