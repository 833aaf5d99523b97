"""A shot's keyframes and drivers, read frame by frame, as the engine's curves."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from time import monotonic

from ...engine.core.spec.job import Curve
from ...engine.core.spec.parameters import KEYABLE, PARAMETERS, UNIT
from ...engine.core.spec.ranges import covering
from .. import compat
from ..compat import Strip
from ..process.tasks import SLICE, Status, Steps
from ..settings.properties import slot
from ..strips import framing, keyframes, links, shots, styling
from ..strips.framing import Placement
from ..strips.shots import Handle


def within_limits(name: str, value: float) -> float:
    """Blender's floats are single, and a curve may overshoot the parameter's range."""
    low, high = PARAMETERS[name].limits or UNIT
    return min(max(round(value, 5), low), high)


def keyed_sliders(strip: Strip) -> dict[str, str]:
    """The properties that some face uses and that change over time, each with its parameter's name."""
    moving, indices = keyframes.animated(strip), range(len(shots.faces_of(strip)))
    used = {slot(strip, each.name, index)[1]: each.name for index in indices for each in KEYABLE}
    return {path: name for path, name in used.items() if path in moving}


def keyed_values(handle: Handle, offsets: range) -> Steps[dict[str, list[float]]]:
    """The values of each of the `keyed_sliders`."""
    sliders = keyed_sliders(handle.get())
    rows = yield from _rows(handle.get, list(sliders), compat.timing(handle.get()).origin, offsets)
    return {
        path: [within_limits(name, row[column]) for row in rows]
        for column, (path, name) in enumerate(sliders.items())
    }


def placements(handle: Handle, offsets: range) -> Steps[list[Placement]]:
    """Where the source's picture lies on the screen, by its own framing and its shot strip's."""
    origin = compat.timing(handle.get()).origin
    inners = yield from _rows(handle.get, styling.PLACEMENT, origin, offsets)
    if not links.shot_strip(handle.get()):
        return [Placement(*row) for row in inners]
    outers = yield from _rows(lambda: links.outermost(handle.get()), styling.PLACEMENT, origin, offsets)
    source = handle.get()
    return framing.combined_rows(links.outermost(source), outers, source, inners)


def fits(numbers: list[int], inside: slice, keyed: Iterable[list[float]], in_step: bool) -> bool:
    """Whether one output frame for each of the file's frames can serve the timeline.

    It cannot if a held frame is keyed to change, nor if a holdout needs the two `in_step` and they are not.
    """
    if in_step and numbers != [*covering(numbers)]:
        return False
    shown = numbers[inside]
    return all(len(set(zip(shown, values, strict=True))) == len(set(shown)) for values in keyed)


def curve(numbers: list[int], values: list[float], inside: slice = slice(0, None)) -> Curve:
    """`numbers` go with the values `inside`. The others lie beyond the content, as after a hard cut."""
    if numbers == [*covering(numbers)]:
        numbers = list(range(numbers[0] - inside.start, numbers[0] - inside.start + len(values)))
    else:
        values = values[inside]
    frames, keys = zip(*sorted(dict(zip(numbers, values, strict=True)).items()), strict=True)
    return Curve(frames, keys)


def _rows(
    find: Callable[[], Strip], paths: Sequence[str], origin: int, offsets: range
) -> Steps[list[list[float]]]:
    rows: list[list[float]] = []
    while True:
        deadline, frames = (
            monotonic() + SLICE,
            range(origin + offsets.start + len(rows), origin + offsets.stop),
        )
        with closing(keyframes.sample(find(), paths, frames)) as samples:
            for row in samples:
                rows.append(row)
                if monotonic() > deadline:
                    break
        if len(rows) == len(offsets):
            return rows
        yield Status("Reading keyframes", len(rows), len(offsets))
