"""Blinks, and small movements of the head and brows. Each is a function of the time and a seed alone."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

Stress = Callable[[np.ndarray], np.ndarray]
"""The voice's stress, 0..1, at an array of seconds."""

BLINK_SLOT = 3.2
"""Seconds to a blink: 19 a minute, between the rates of people at rest and in conversation."""
BLINK_CLEARANCE = 0.4
"""Seconds at each end of a slot that hold no blink, so that two never run together."""
BLINK_CHOICES = 3
"""Moments drawn in a slot. The quietest gets the blink, since speakers blink at pauses."""
BLINK_SECONDS, BLINK_SHAPE = (-0.09, -0.06, -0.015, 0.015, 0.07, 0.13, 0.22), (0, 0.25, 1, 1, 0.5, 0.17, 0)
"""Lids fall about twice as fast as they rise."""
DRIFT_DEGREES = {"yaw": 2.2, "pitch": 1.0, "roll": 1.1}
DRIFT_SECONDS = 2.3
"""Between the turning points of the head's slow drift."""
SWAY_DEGREES = {"yaw": 1.6, "pitch": 1.0, "roll": 0.8}
SWAY_SECONDS = 0.7
"""The quicker movement that comes only with speech."""
NOD_DEGREES = -6.0
BROW_RAISE = 1.0
"""Both are for an accent of 1. Speech reaches about a third of that."""
WORD, PHRASE = 0.11, 0.45
"""Deviations in seconds. An accent is a word that is more stressed than its phrase."""
OFFSETS = np.linspace(-3 * PHRASE, 3 * PHRASE, 271)
BLINKS, BROWS, DRIFT, SWAY = range(4)
"""Streams of random numbers."""


def blink(stress: Stress, seed: int, start: float, end: float) -> float:
    """0..1: the most that the eyes shut between two times, so that no frame rate misses a blink's bottom."""
    slot = math.floor((start + end) / 2 / BLINK_SLOT)
    within = BLINK_CLEARANCE + (_draws(seed, BLINKS, slot) + 1) / 2 * (BLINK_SLOT - 2 * BLINK_CLEARANCE)
    moments = slot * BLINK_SLOT + within[:BLINK_CHOICES]
    moment = min(moments, key=lambda moment: _weights(WORD) @ stress(moment + OFFSETS))
    return float(np.interp(np.clip(0, start - moment, end - moment), BLINK_SECONDS, BLINK_SHAPE))


def gestures(stress: Stress, seed: int, seconds: float) -> dict[str, float]:
    """`yaw`, `pitch` and `roll` in degrees, and `brows`."""
    around = stress(seconds + OFFSETS)
    word, phrase = float(_weights(WORD) @ around), float(_weights(PHRASE) @ around)
    drift, sway = _noise(seed, DRIFT, seconds / DRIFT_SECONDS), _noise(seed, SWAY, seconds / SWAY_SECONDS)
    values = {
        name: float(DRIFT_DEGREES[name] * drift[axis] + SWAY_DEGREES[name] * sway[axis] * 2 * phrase)
        for axis, name in enumerate(DRIFT_DEGREES)
    }
    values["pitch"] += NOD_DEGREES * (word - phrase)
    # Only some accents raise the brows.
    readiness = (_noise(seed, BROWS, seconds / DRIFT_SECONDS)[0] + 1) / 2
    return values | {"brows": float(BROW_RAISE * readiness * max(word - phrase, 0))}


def _weights(deviation: float) -> np.ndarray:
    bell = np.exp(-np.square(OFFSETS / deviation) / 2)
    return bell / bell.sum()


def _noise(seed: int, stream: int, place: float) -> np.ndarray:
    """(3,), -1..1: eases from one draw to the next at each whole `place`."""
    index, part = math.floor(place), place % 1
    before, after = _draws(seed, stream, index), _draws(seed, stream, index + 1)
    return before + (after - before) * part * part * (3 - 2 * part)


@lru_cache(64)
def _draws(seed: int, stream: int, index: int) -> np.ndarray:
    """(3,), -1..1. NumPy promises that a seed sequence's words, unlike a generator's, never change."""
    return np.random.SeedSequence([seed, stream, index % 2**32]).generate_state(3) / 2**31 - 1
