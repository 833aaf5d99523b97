"""Two batches at a time, each on half of the cores.

Threads that share one operation all wait for the slowest, and so for any that compositing has interrupted.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock

import torch

LAYING_OUT = Lock()
"""Held by a layer that lays out its weights on first use."""


def set_threads(count: int) -> None:
    """Torch's count holds for the thread that sets it, once that thread has asked for it."""
    torch.get_num_threads()
    torch.set_num_threads(count)


def in_pairs[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A lone item gets only half too, since oneDNN lays weights out for one number of threads."""
    threads = torch.get_num_threads() // 2
    return list(_pair(threads).map(function, items) if threads else map(function, items))


@cache
def _pair(threads: int) -> ThreadPoolExecutor:
    """It is kept, since each thread has its own cache of oneDNN's compiled operations."""
    return ThreadPoolExecutor(2, initializer=set_threads, initargs=(threads,))
