"""Smoothing over time as weights on nearby frames, so that any frame can be computed alone."""

import numpy as np

NEGLIGIBLE = 1e-4


def ema_weights(frame: int, within: range, alpha: float, causal: bool) -> tuple[np.ndarray, np.ndarray]:
    """Frames and their weights for the exponential moving average (eq. 7) at `frame`.

    Run forwards and then backwards, the average weighs past and future alike and does not lag. Beyond the
    ends of `within`, the end frames are held.
    """
    reach = int(np.log(NEGLIGIBLE) / np.log(1 - alpha)) if alpha < 1 else 0
    offsets = np.arange(-reach, 1 if causal else reach + 1)
    weights = (1 - alpha) ** np.abs(offsets)
    return np.clip(frame + offsets, within[0], within[-1]), weights / weights.sum()


def gaussian_weights(frame: int, within: range, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """Frames and their weights for a Gaussian mean at `frame`, over the frames of `within`."""
    reach = int(3 * sigma)
    frames = np.arange(max(frame - reach, within.start), min(frame + reach + 1, within.stop))
    weights = np.exp(-0.5 * np.square((frames - frame) / sigma))
    return frames, weights / weights.sum()
