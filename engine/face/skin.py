"""The part of an unwrapped face that is plain skin."""

from functools import cache

import numpy as np

from . import atlas
from .topology import BROWS, EYES, LIPS, OUTLINE


@cache
def bare_skin() -> np.ndarray:
    """An atlas: 1 where a face shows its light and nothing else."""
    features = atlas.region(*BROWS, *EYES, LIPS, grow=0.03, soften=0.01)
    return atlas.region(OUTLINE, grow=-0.03, soften=0.01) * (1 - features)
