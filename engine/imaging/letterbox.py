"""Telling a picture from the black bars around it."""

import numpy as np

from .grid import Box
from .pixels import as_floats

SAMPLES = (4, 240)
"""Along each row or column: at a glance, and closely."""
LIGHTEST, ROUGHEST = 20 / 255, 3 / 255
"""A bar may be at video's black, 16, and a codec roughens it a little."""


def picture_box(image: np.ndarray, points: np.ndarray) -> Box:
    """The image's rows and columns, less any bars that reach in to (N, 2 or 3) points."""
    rows, columns = (
        _between_bars(lines, points[:, axis]) for lines, axis in ((image, 1), (image.swapaxes(0, 1), 0))
    )
    return rows, columns


def _between_bars(lines: np.ndarray, places: np.ndarray) -> slice:
    least, most = float(places.min()), float(places.max())
    reach = (most - least) / 4
    first, stop = (int(min(max(end, 0), len(lines))) for end in (least - reach, most + reach))
    # Most lines are ruled out by a few of their pixels.
    bars = np.arange(first, stop)
    for samples in SAMPLES:
        levels = lines[:, :: lines.shape[1] // samples + 1, :3][bars]
        highest, lowest = as_floats(levels.max((1, 2))), as_floats(levels.min((1, 2)))
        bars = bars[(highest < LIGHTEST) & (highest - lowest <= ROUGHEST)]
        if not bars.size:
            return slice(0, len(lines))
    middle = int(np.clip(np.median(places), 0, len(lines)))
    return slice(
        int(bars[bars < middle].max(initial=-1)) + 1, int(bars[bars >= middle].min(initial=len(lines)))
    )
