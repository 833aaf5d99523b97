"""Adding a shot's result strips, and updating them without undoing the editor's changes.

Each result remembers what it took from its source, and takes a setting again only if the source's changes.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import compat
from ..compat import Strip
from ..strips import channels, keyframes, shots, styling
from ..strips.shots import COMPOSITE
from . import plan
from .plan import Plan

MATTES = ("mask", "hull", "occlusion")
SUFFIXES = {COMPOSITE: "facecast"} | {name: name for name in MATTES}
"""The name of each result's folder, and what its strip's name ends in."""
FRESH, STALE = "COLOR_04", "COLOR_01"
_NAME_BYTES = 61


@dataclass(frozen=True)
class RenderedFrames:
    """What the engine says of the frames that it made."""

    size: tuple[int, int]
    suffix: str
    alpha: bool
    lost: list[int]
    """The frames on which a face was faded out or not found."""


def memory(result: Strip) -> dict[str, Any]:
    return json.loads(result.facecast.link.memory)


def new_strip(source: Strip, role: str, suffix: str, file: Path, channel: int, frame: int) -> Strip:
    stem = source.name.encode()[: _NAME_BYTES - len(suffix) - 1].decode(errors="ignore")
    strips = compat.strips_in(compat.container_of(source))
    # Given the real file, Blender would decode it here and now.
    strip = strips.new_image(f"{stem}.{suffix}", str(file.with_name("none")), channel, frame)
    strip.elements[0].filename, strip.select = file.name, False
    for path, value in styling.encoding_of(file.name).items():
        styling.assign(strip, path, value)
    link = strip.facecast.link
    link.shot, link.owner, link.role = source.facecast.link.shot, source.name, role
    return strip


def apply(source: Strip, made: Plan, output: RenderedFrames) -> None:
    """Add or update the four strips."""
    for role, suffix in SUFFIXES.items():
        folder = made.job.output / role
        names = [f"{number:06}{output.suffix if role == COMPOSITE else '.png'}" for number in made.numbers]
        for strip in shots.results_of(source, role) or [_add(source, role, suffix, folder / names[0])]:
            before = memory(strip)
            remembered = _lay_out(strip, source, made.offsets, folder, names, before)
            remembered |= apply_styling(strip, source, made, output.size, before)
            if role == COMPOSITE:
                lost = set(output.lost)
                remembered["lost"] = _runs([offset for offset in made.offsets if made.number(offset) in lost])
                remembered |= {"digest": made.digest, "direct": made.direct}
            strip.facecast.link.memory = json.dumps(remembered)
            strip.invalidate_cache("RAW")
    if made.job.in_plate and (output.alpha or not styling.is_solid(source, output.size)):
        styling.hide(source)  # Or it would show through its own copy.
    plan.stamp_file(made.job.output).write_text(made.digest)
    mark(source)


def _add(source: Strip, role: str, suffix: str, file: Path) -> Strip:
    shown = compat.timing(source).shown
    if role == COMPOSITE:
        channel = channels.just_above(source, shown)
    else:
        channel = channels.free(compat.container_of(source), shown, source.channel + 1)
    strip = new_strip(source, role, suffix, file, channel, shown.start)
    strip.mute = role != COMPOSITE
    if role == COMPOSITE:
        strip.color_tag = FRESH
        for effect, name in shots.effects_on(source):
            setattr(effect, name, strip)
    return strip


def _lay_out(
    strip: Strip, source: Strip, offsets: range, folder: Path, names: list[str], before: dict
) -> dict[str, Any]:
    """Line the strip up with its source. A handle that the editor has moved stays on the same picture."""
    time, mine = compat.timing(source), compat.timing(strip)
    cut = [time.left - time.origin, time.right - time.origin]
    edges = cut
    if before:
        edges = [frame - mine.origin + before["first"] for frame in (mine.left, mine.right)]
        edges = [
            new if edge == old else edge for edge, old, new in zip(edges, before["cut"], cut, strict=True)
        ]
        edges = [max(edges[0], offsets.start), min(edges[1], offsets.stop)]
        edges = edges if edges[0] < edges[1] else cut
    first = offsets.start
    if any(each.input_mask_id and each.mask_time == "RELATIVE" for each in styling.modifiers(source)):
        first = min(first, 0)  # Such a mask counts its frames from the strip's start.
    names = [names[0]] * (offsets.start - first) + names

    # On the top channel, nothing pushes the strip aside while its length is in flux.
    channel, strip.channel = strip.channel, channels.TOP
    compat.set_frames(strip, folder, names)
    strip.directory = f"{shots.portable(folder)}/"
    shown = range(time.origin + edges[0], time.origin + edges[1])
    compat.move(strip, time.origin + first)
    # Moving took the keys along, but those that go with a picture must stay with it.
    keyframes.shift(strip, before.get("first", first) - first)
    compat.trim(strip, shown)
    container = compat.container_of(strip)
    if channel <= source.channel or not channels.is_empty(container, shown, channel, strip):
        channel = channels.free(container, shown, source.channel + 1, ignoring=strip)
    strip.channel = channel
    return {"first": first, "cut": cut}


def apply_styling(
    strip: Strip, source: Strip, made: Plan, size: tuple[int, int], before: dict
) -> dict[str, Any]:
    """Give the strip those parts of the source's styling that have changed since `before`."""
    paths: tuple[str, ...] = (*styling.FRAMING, styling.FILTER)
    animate = not made.job.in_plate
    own = styling.fitted(size, source.id_data) if animate else {}
    if strip.facecast.link.role in (COMPOSITE, shots.PREVIEW):
        paths = styling.STYLING
        if made.direct and not animate:
            paths += styling.ENCODING
        else:
            own |= styling.encoding_of(strip.elements[0].filename)
    taken = styling.digests(source, paths) | {path: repr(value) for path, value in own.items()}
    modifiers = before.get("modifiers", [])
    for path, digest in taken.items():
        if digest == before.get("look", {}).get(path):
            continue
        if path in own:
            keyframes.clear(strip, path)
            styling.assign(strip, path, own[path])
        elif path == styling.MODIFIERS:
            modifiers = styling.copy_modifiers(source, strip, replaced=modifiers)
        else:
            styling.copy_value(source, strip, path)
    return {"look": taken, "modifiers": modifiers}


def _runs(numbers: list[int]) -> list[list[int]]:
    """Rising numbers as [first, last] pairs."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def folder_of(composite: Strip) -> Path:
    return shots.absolute(composite.directory).parent


def is_stale(source: Strip, composite: Strip) -> bool:
    """The folder is asked too, because undo brings back settings but not frames."""
    remembered, stamp = memory(composite), plan.stamp_file(folder_of(composite))
    aligned = compat.timing(composite).origin == compat.timing(source).origin + remembered["first"]
    return not (
        aligned and stamp.is_file() and stamp.read_text() == remembered["digest"] == plan.digest(source)
    )


def mark(source: Strip) -> None:
    """Colour each composite by whether it is up to date, unless the editor has given it another colour."""
    for composite in shots.results_of(source, COMPOSITE):
        tag = STALE if is_stale(source, composite) else FRESH
        if composite.color_tag in (FRESH, STALE) and composite.color_tag != tag:
            composite.color_tag = tag


def lost_frames(source: Strip, composite: Strip) -> list[range]:
    origin = compat.timing(source).origin
    return [range(origin + first, origin + last + 1) for first, last in memory(composite)["lost"]]
