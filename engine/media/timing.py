"""From timestamps to frames at a constant rate, in step with the sound."""

from fractions import Fraction

import numpy as np

from .footage import DEFAULT_FPS

SLACK = 0.75
"""A picture takes the next frame unless that is so many frames off its time. A dropped one makes it 1."""
LOSS = 10
"""Leaving a picture out is as bad as repeating so many."""


def constant_rate(seconds: np.ndarray, stated: Fraction) -> tuple[Fraction, np.ndarray]:
    """The rate that suits pictures due at these rising times, and each one's frame, counted from 0.

    Phones and recorders state the rate of their clock or a guess, so the usual interval competes with it.
    """
    seconds = seconds - seconds[0]
    if not seconds[-1] or abs(seconds * float(stated) - np.arange(len(seconds))).max() < SLACK:
        return stated or DEFAULT_FPS, np.arange(len(seconds))
    intervals = np.diff(np.unique(seconds))
    steps = np.rint(intervals / np.quantile(intervals, 0.5, method="lower"))
    usual = np.count_nonzero(steps == 1) / intervals[steps == 1].sum()
    whole, ntsc = Fraction(round(usual)), Fraction(1000 * round(usual * 1.001), 1001)
    rates = dict.fromkeys([stated, whole, ntsc, Fraction(usual).limit_denominator(1000) or DEFAULT_FPS])
    choices = [(rate, _frames(seconds * float(rate))) for rate in rates if rate]
    return min(choices, key=lambda choice: _cost(choice[1]))


def _frames(due: np.ndarray) -> np.ndarray:
    frames = [-1]
    for time in due.tolist():
        frames.append(frames[-1] + 1 if abs(time - frames[-1] - 1) < SLACK else max(round(time), frames[-1]))
    return np.array(frames[1:])


def _cost(frames: np.ndarray) -> int:
    kept = len(np.unique(frames))
    return LOSS * (len(frames) - kept) + int(frames[-1]) + 1 - kept
