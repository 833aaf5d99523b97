"""A shot's performance as keyframes of its controls, and back."""

from ...engine.core.errors import FacecastError
from ...engine.core.spec.ranges import covering, without
from .. import compat
from ..compat import Strip
from ..process.tasks import Steps
from ..results import plan
from ..strips import keyframes, links, shots
from ..strips.shots import Handle
from .properties import keyable_name

NOTHING = 1e-4
"""What single precision leaves of a control when the performance is taken out of it again."""


def baked_frames(strip: Strip) -> range:
    """The baked frames, from the start of the media. If a script has set `baked` itself, all are."""
    if not strip.facecast.baked:
        return range(0)
    known = links.memory(strip).get("baked")
    return range(*known) if known else _needed(strip)


def is_whole(strip: Strip) -> bool:
    """Whether every frame of the cut is baked, which it is not if the cut has grown since."""
    return not without(_needed(strip), [baked_frames(strip)])


def bake(handle: Handle) -> Steps[str]:
    """Key the controls to the performance plus what they add to it. Frames already baked are left alone."""
    done, needed = baked_frames(handle.get()), _needed(handle.get())
    wanted = covering([*done[:1], *done[-1:], needed[0], needed[-1]])
    keyed, performed = yield from _curves(handle, wanted)
    strip, limited = handle.get(), []
    for name, values in performed.items():
        keys = {frame: value + (0 if done else keyed[name][frame]) for frame, value in values.items()}
        limited += [name] * any(
            abs(value - plan.within_limits(name, value)) > NOTHING for value in keys.values()
        )
        _write(strip, name, {frame: value for frame, value in keys.items() if frame not in done})
    strip.facecast.baked = True
    links.remember(strip, baked=[wanted.start, wanted.stop])
    note = f". Beyond its slider's range, {' and '.join(limited)} is cut off" if limited else ""
    return f"{strip.name}: baked {len(performed)} controls on {len(wanted) - len(done)} frames{note}"


def unbake(handle: Handle) -> Steps[str]:
    """Take the performance out of the curves again, which leaves the editor's changes to them."""
    if not (done := baked_frames(handle.get())):
        raise FacecastError(f"{handle.name} is not baked")
    _, performed = yield from _curves(handle, done)
    strip = handle.get()
    start = compat.timing(strip).media_start
    for name, values in performed.items():
        stated = keyframes.sample(
            strip, [keyable_name(name)], range(start + min(values), start + max(values) + 1)
        )
        _write(
            strip,
            name,
            {frame: key - value for (frame, value), (key,) in zip(values.items(), stated, strict=True)},
        )
        keyframes.clear_if_flat(strip, keyable_name(name), NOTHING)
    strip.facecast.baked = False
    links.remember(strip, baked=None)
    return f"{strip.name}: the controls add to the performance again"


Curves = dict[str, dict[int, float]]


def _curves(handle: Handle, frames: range) -> Steps[tuple[Curves, Curves]]:
    """Each control as it is keyed and as it is performed, on those of the media's `frames` that it has."""
    if not shots.takes_direction(handle.get()):
        raise FacecastError(f"{handle.name}: {shots.UNDIRECTED}")
    start = compat.timing(handle.get()).media_start
    made = yield from plan.make(handle, frames=range(start + frames.start, start + frames.stop))
    rows = yield from made.request("performed", frames=made.numbers)
    face, first = made.job.faces[0], made.offsets.start + made.skipped
    names = dict.fromkeys(name for row in rows for name in row)
    return (
        {name: {frame: face.value(name, n) for frame, n in enumerate(made.numbers, first)} for name in names},
        {name: {frame: row.get(name, 0.0) for frame, row in enumerate(rows, first)} for name in names},
    )


def _write(strip: Strip, name: str, keys: dict[int, float]) -> None:
    start = compat.timing(strip).media_start
    keyframes.write(strip, keyable_name(name), {start + frame: value for frame, value in keys.items()})


def _needed(strip: Strip) -> range:
    needed, start = plan.frames_needed(strip), compat.timing(strip).media_start
    return range(needed.start - start, needed.stop - start)
