"""Progress on the terminal."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..core.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar for each stage, on stderr if that is a terminal."""
    from tqdm import tqdm

    bars: dict[str, Any] = {}
    with ExitStack() as shown:

        def progress(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                shown.close()
                bars.clear()
                bar = tqdm(desc=stage, initial=done, total=total, unit="", disable=None, dynamic_ncols=True)
                bars[stage] = shown.enter_context(bar)
            bars[stage].total = total
            bars[stage].update(done - bars[stage].n)

        yield progress
