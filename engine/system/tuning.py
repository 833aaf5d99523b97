"""Settings of the whole process. Only entry points make them."""

import ctypes
import os
import platform
import sys
from functools import cache

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
MEGABYTE = 1 << 20


@cache
def tune_process() -> None:
    """Suit the process to many short array operations in a few threads. Call it before NumPy is imported."""
    # Torch's threads otherwise spin while they wait, and starve the decoder and the writers.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # NumPy's matrices are small, and OpenBLAS's threads spin too.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # From RTX 30 on, cuDNN would round float32 to ten bits, which moves keypoints.
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
    import cv2
    from PIL import Image

    # The arrays are too small to share out, and decoding and writing want the cores.
    cv2.setNumThreads(1)
    # `media.limits` has a higher limit and a clearer message.
    Image.MAX_IMAGE_PIXELS = None
    # Each array operation lets go of the interpreter, and would wait 5 ms to get it back from a busy thread.
    # Windows counts this wait in whole milliseconds, and with none the threads would spin.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0002)
    # Otherwise glibc returns each frame's memory, and faulting it in again takes a tenth of the time.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 24 * MEGABYTE)
        mallopt(M_TRIM_THRESHOLD, 512 * MEGABYTE)
        mallopt(M_ARENA_MAX, 1)
