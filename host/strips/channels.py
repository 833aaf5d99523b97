"""Finding room on the timeline."""

from collections.abc import Iterator
from typing import Any

from ...engine.core.errors import FacecastError
from .. import compat
from ..compat import Strip

TOP = 128


def _during(container: Any, frames: range) -> Iterator[Strip]:
    for strip in compat.strips_in(container):
        time = compat.timing(strip)
        if time.left < frames.stop and frames.start < time.right:
            yield strip


def is_empty(container: Any, frames: range, number: int, ignoring: Strip | None = None) -> bool:
    return all(strip.channel != number or strip == ignoring for strip in _during(container, frames))


def has_picture(source: Strip, frames: range, below: int) -> bool:
    """Whether anything but its own results shows between the source and that channel."""
    pair = source.facecast.link.pair
    between = (s for s in _during(compat.container_of(source), frames) if source.channel < s.channel < below)
    return any(s.type != "SOUND" and not s.mute and s.facecast.link.pair != pair for s in between)


def free(container: Any, frames: range, lowest: int) -> int:
    """The first channel from `lowest` up that is visible, unlocked, and empty during `frames`."""
    for number in range(lowest, TOP):
        channel = container.channels[number]
        if not (channel.mute or channel.lock) and is_empty(container, frames, number):
            return number
    raise FacecastError(f"No channel from {lowest} up is free for the result: move the strip down")


def just_above(source: Strip, frames: range) -> int:
    """A free channel with no picture between it and the source. One is inserted if need be.

    A full-frame result any higher would hide the titles and grades that lie over the source.
    """
    container = compat.container_of(source)
    channel = free(container, frames, source.channel + 1)
    if not has_picture(source, frames, channel):
        return channel
    _insert(container, source.channel + 1)
    return source.channel + 1


def _insert(container: Any, number: int) -> None:
    above = [strip for strip in compat.strips_in(container) if number <= strip.channel < TOP]
    above.sort(key=lambda strip: -strip.channel)
    if above[0].channel >= TOP - 1:
        raise FacecastError("The top channels are full, so the result has no room: move their strips down")
    for index in range(above[0].channel, number - 1, -1):
        lower, upper = container.channels[index], container.channels[index + 1]
        upper.mute, upper.lock, lower.mute, lower.lock = lower.mute, lower.lock, False, False
    for strip in above:
        strip.channel += 1
        if strip.type == "MULTICAM" and strip.multicam_source >= number:
            strip.multicam_source += 1
