"""Overlapping one stage of work with the next."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def prefetch[Item](items: Iterator[Item], depth: int = 2) -> Iterator[Item]:
    """The same items, none of them None, made in a thread up to `depth` ahead of their use."""
    thread = ThreadPoolExecutor(1)
    try:
        pending = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
        if isinstance(items, Generator):
            items.close()


def map_ahead[Item, Result](
    function: Callable[[Item], Result], items: Iterator[Item], threads: int, depth: int
) -> Iterator[Result]:
    """`map`, with the function run in any threads up to `depth` items ahead. The caller takes the items."""
    if not threads:
        yield from map(function, items)
        return
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
