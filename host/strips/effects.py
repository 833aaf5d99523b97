"""Transitions and other effects, and the strips that they take."""

from .. import compat
from ..compat import Strip


def inputs_of(strip: Strip) -> dict[str, Strip]:
    """The strips that an effect takes, by the names of its inputs."""
    return {name: used for name in ("input_1", "input_2") if (used := getattr(strip, name, None))}


def on(strip: Strip) -> list[tuple[Strip, str]]:
    """Each effect that takes the strip, with the name of that input."""
    neighbours = compat.strips_in(compat.container_of(strip))
    return [(other, name) for other in neighbours for name, used in inputs_of(other).items() if used == strip]


def hand_over(old: Strip, new: Strip) -> None:
    """Make every effect that takes one strip take the other."""
    for effect, name in on(old):
        setattr(effect, name, new)
        effect.name = effect.name  # Blender notes an effect's inputs anew only when a strip is renamed.


def refit(strip: Strip) -> None:
    """Fit the strip's meta and its effects to it, which Blender does only on a trim."""
    for trimmed in inputs_of(strip).values() or [strip]:
        compat.trim(trimmed, compat.timing(trimmed).shown)
