"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and their total. It may raise to cancel the work."""


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
