"""8-bit 4:2:0 to RGB, with the very result of ffmpeg's exact conversion at a fraction of its cost."""

import math

import cv2
import numpy as np

BT601 = (0.299, 0.114)
MATRICES = {"unknown": BT601, "bt470bg": BT601, "smpte170m": BT601, "bt709": (0.2126, 0.0722)}
"""The shares of red and blue in luma. Blender takes untagged video for BT.601."""
STEPS = 1 << 13
"""ffmpeg's gains are multiples of 1 / STEPS, so float32 holds every sum here exactly."""


def to_rgb(planes: np.ndarray, matrix: str, full_range: bool) -> np.ndarray:
    """`planes` is uint8 (H * 3 / 2, W): Y, then U, then V."""
    height, width = len(planes) * 2 // 3, planes.shape[1]
    u, v = planes[height:].reshape(2, height // 2, width // 2)
    luma, v_red, u_green, v_green, u_blue = _gains(matrix, full_range)
    # The half step makes OpenCV round ties up.
    offset = 0.5 / STEPS - (0 if full_range else 16 * luma)
    green = cv2.addWeighted(u, u_green, v, v_green, offset - 128 * (u_green + v_green), dtype=cv2.CV_32F)
    u, v, green = (cv2.merge([plane, plane]).reshape(-1, width) for plane in (u, v, green))
    rgb = np.empty((height, width, 3), np.uint8)
    for parity in (0, 1):
        y = planes[parity:height:2]
        channels = [
            cv2.addWeighted(y, luma, v, v_red, offset - 128 * v_red),
            cv2.addWeighted(y, luma, green, 1, 0, dtype=cv2.CV_8U),
            cv2.addWeighted(y, luma, u, u_blue, offset - 128 * u_blue),
        ]
        cv2.merge(channels, rgb[parity::2])
    return rgb


def _gains(matrix: str, full_range: bool) -> list[float]:
    """Rounded as ffmpeg rounds them: to 16 bits for the limited range, and from there to `STEPS`."""
    red, blue = MATRICES[matrix]
    v_red, u_blue, green = 2 * (1 - red), 2 * (1 - blue), 1 - red - blue
    chroma = np.rint(
        np.array([v_red, -u_blue * blue / green, -v_red * red / green, u_blue]) * 65536 * 255 / 224
    )
    gains = [65536, *np.trunc(chroma * 224 / 255)] if full_range else [65536 * 255 / 219, *chroma]
    return [math.floor(gain * STEPS / 65536 + 0.5) / STEPS for gain in gains]
