"""A sound as values of the keyable controls."""

import hashlib
import math
import threading
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.catalogue import SPEECH
from ...media.audio import Audio
from ...media.fingerprints import fingerprint_files
from ...system import store
from ...system.assets import sha256
from . import idle
from .articulation import CONTROLS
from .loudness import STEP
from .model import CURVES, SHIPPED, WINDOW, SpeechModel, load_model
from .whisper import RATE, STEPS_PER_SECOND

REVISION = 3
"""Raise it when the same sound and weights give other values."""
MIXING_REVISION = 1
"""Likewise, when only the mixing of several channels changes."""
HOP = 5 * STEPS_PER_SECOND
"""Steps from one window to the next. The rest of a window is context."""
MARGIN = (WINDOW - HOP) // 2
CROSS_FADE = 20
"""Steps"""
EDGE = 0.04
"""The seconds in which the lips leave their rest as the sound starts, and return to it as it ends."""
FRAME = 1 / 25
FRAME_SAMPLES = 5
MEETING = 0.06
"""A dip of the jaw below this is a closure. The gap is then about 2 mm."""
DECIMALS = 3
JAW, STRESS = CURVES.index("jaw"), CURVES.index("stress")


class Voice:
    """Times are seconds on the file's own clock. A frame lasts from `seconds` to `seconds + duration`.

    Values depend on nothing but the time, and only the windows that are asked about are read.
    """

    def __init__(self, path: Path, model: SpeechModel | None = None) -> None:
        self.audio = Audio(path)
        self._model = model or load_model(store.speech_model())
        self._windows: dict[int, np.ndarray] = {}
        self._lock = threading.Lock()

    @property
    def start(self) -> float:
        return self.audio.start

    @property
    def end(self) -> float:
        return self.audio.end

    @cached_property
    def key(self) -> str:
        """Changes whenever the values would."""
        parts = self._fingerprint, REVISION, SPEECH.hashes, sha256(SHIPPED)
        mixing = [MIXING_REVISION] * (self.audio.channels > 1)
        return hashlib.sha256(repr((*parts, *mixing)).encode()).hexdigest()

    def lips(self, seconds: float, duration: float = FRAME) -> dict[str, float]:
        """`jaw` and `pucker`, -1..1: their means over the frame, unless the lips meet during it."""
        start, end = sorted((seconds, seconds + duration))
        parts = (np.arange(FRAME_SAMPLES) + 0.5) / FRAME_SAMPLES
        values = self._at(start + parts * (end - start)).mean(0)
        steps = np.arange(math.ceil(start * STEPS_PER_SECOND) - 1, math.ceil(end * STEPS_PER_SECOND) + 1)
        jaw = self._at(steps / STEPS_PER_SECOND)[:, JAW]
        dips = jaw[1:-1][(jaw[1:-1] < jaw[:-2]) & (jaw[1:-1] <= jaw[2:])]
        if len(dips) and dips.min() < MEETING:
            values[JAW] = min(dips.min(), 0)
        return _rounded(dict(zip(CONTROLS, values[: len(CONTROLS)].clip(-1, 1), strict=True)))

    def idle(self, seconds: float, duration: float = FRAME) -> dict[str, float]:
        """`blink` and `brows`, 0..1, and `yaw`, `pitch` and `roll` in degrees. They go on in silence."""
        start, end = sorted((seconds, seconds + duration))
        seed = int(self._fingerprint[:8], 16)  # Two speakers in one shot must not blink together.
        blink = idle.blink(self._stress, seed, start, end)
        return _rounded({"blink": blink, **idle.gestures(self._stress, seed, (start + end) / 2)})

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint_files([self.audio.path])

    def _stress(self, seconds: np.ndarray) -> np.ndarray:
        return self._at(seconds)[:, STRESS]

    def _at(self, seconds: np.ndarray) -> np.ndarray:
        """(N, len(CURVES)) at (N,) times."""
        inside = (np.minimum(seconds - self.start, self.end - seconds) / EDGE).clip(0, 1)
        values = np.zeros((len(seconds), len(CURVES)))
        if not inside.any():
            return values
        # The windows begin a cross-fade ahead of the sound, so that the first has its start to itself.
        steps = (seconds - self.start) * STEPS_PER_SECOND + CROSS_FADE
        low, high = steps[inside > 0].min() - CROSS_FADE / 2, steps[inside > 0].max() + CROSS_FADE / 2
        for number in range(int(low // HOP), int(high // HOP) + 1):
            within = steps - number * HOP
            share = (np.minimum(within, HOP - within) / CROSS_FADE + 0.5).clip(0, 1)
            curves = [
                np.interp(within + MARGIN, np.arange(WINDOW), curve) for curve in self._window(number).T
            ]
            values += (share * curves).T
        return values * inside[:, None]

    def _window(self, number: int) -> np.ndarray:
        with self._lock:
            if number not in self._windows:
                start = self.start + (number * HOP - MARGIN - CROSS_FADE) / STEPS_PER_SECOND
                self._windows[number] = self._model.curves(self.audio.read(start, WINDOW * STEP, RATE))
            return self._windows[number]


def _rounded(values: dict[str, float]) -> dict[str, float]:
    """Rest becomes exactly 0, and the last bits, in which machines differ, are dropped."""
    return {name: round(float(value), DECIMALS) + 0.0 for name, value in values.items()}
