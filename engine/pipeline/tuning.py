"""Settings of the whole process that suit many short array operations in a few threads."""

import ctypes
import platform
import sys

import cv2

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MEGABYTE = 1 << 20


def tune_process() -> None:
    # The arrays are too small to share out, and decoding and writing want the cores.
    cv2.setNumThreads(1)
    # Each array operation lets go of the interpreter, and would wait 5 ms to get it back from a busy thread.
    sys.setswitchinterval(0.0002)
    # Otherwise glibc returns each frame's memory, and faulting it in again takes a tenth of the time.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 24 * MEGABYTE)
        mallopt(M_TRIM_THRESHOLD, 128 * MEGABYTE)
