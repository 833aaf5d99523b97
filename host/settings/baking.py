"""A face's performance as keyframes of its controls, and back."""

from collections.abc import Collection
from typing import Any

from ...engine.core.errors import FacecastError
from ...engine.core.spec.job import Curve
from ...engine.core.spec.parameters import PARAMETERS, UNIT
from ...engine.core.spec.ranges import covering, overlap, spanning, widened
from .. import compat
from ..compat import Strip
from ..process.tasks import Steps
from ..results import plan, sampling
from ..strips import keyframes, shots
from ..strips.shots import Handle
from . import baked
from .baked import Bake
from .properties import keyable_name

CHANNELS = {
    "Eyes": ("blink", "wink", "gaze_x", "gaze_y"),
    "Brows": ("brows",),
    "Mouth": ("smile", "jaw", "pucker"),
    "Head": ("yaw", "pitch", "roll"),
}
"""The controls that can be baked, by the groups that their curves go in."""
TOLERANCE = 0.03
"""How far a thinned curve may stray, as a share of its slider's reach. That is hard to see."""
NOTHING = 1e-4
"""What single precision leaves of a control when the performance is taken out of it again."""
DIGITS = 4
"""More would only clutter the sliders."""

Keys = dict[int, float]


def bake(
    handle: Handle, index: int, channels: Collection[str], frames: range | None, tolerance: float
) -> Steps[str]:
    """Key the controls to the performance plus what they add to it. `frames` are the timeline's."""
    strip = handle.get()
    groups = {name: group for group in channels for name in CHANNELS[group]}
    names = [name for name in groups if shots.applies(strip, PARAMETERS[name], index)]
    if not shots.takes_direction(strip):
        raise FacecastError(f"{handle.name}: {shots.UNDIRECTED}")
    if not names:
        raise FacecastError("None of the chosen channels can be directed in this mode: choose another")
    start, rendered = compat.timing(strip).media_start, plan.frames_to_render(strip)
    if not (chosen := overlap(frames, rendered) if frames else rendered):
        raise FacecastError(f"{handle.name} does not play on those frames: choose others")
    # A control that is baked already is baked anew, with the editor's changes, over both ranges.
    earlier = {name: baked.frames(strip).get(keyable_name(name, index), range(0)) for name in names}
    wanted = {
        name: spanning(earlier[name], range(chosen.start - start, chosen.stop - start)) for name in names
    }
    performed = yield from _performed(handle, index, spanning(*wanted.values()))
    if not (names := [name for name in names if performed.get(name)]):
        raise FacecastError(f"{handle.name}: the face is not seen on those frames")
    strip, count, limited = handle.get(), 0, []
    bakes = baked.of(strip)
    for name in names:
        path = keyable_name(name, index)
        if path in bakes:
            _take_out(strip, path, bakes[path], performed[name])
        own = {frame: value for frame, value in performed[name].items() if frame in wanted[name]}
        before, reach = _remembered(strip, path), (PARAMETERS[name].limits or UNIT)[1]
        keys = _with_performance(strip, path, own, wanted[name], tolerance * reach)
        _write(strip, path, keys, group=f"{strip.name}: {f'Face {index + 1} ' * bool(index)}{groups[name]}")
        bakes[path] = Bake(wanted[name].start, wanted[name].stop, list(keys.items()), before)
        count += len(keys)
        limited += [name] * any(
            abs(key - sampling.within_limits(name, key)) > NOTHING for key in keys.values()
        )
    baked.store(strip, bakes)
    note = f". Beyond its slider's range, {' and '.join(limited)} is cut off" if limited else ""
    return f"{strip.name}: baked {len(names)} controls on {len(chosen)} frames, in {count} keyframes{note}"


def unbake(handle: Handle, index: int) -> Steps[str]:
    """Give each control back what it had, plus the editor's changes to its baked curve."""
    baked.keep_in_step(handle.get())
    if not (own := baked_controls(handle.get(), index)):
        raise FacecastError(f"{handle.name} is not baked")
    unknown = spanning(*(bake.frames for bake in own.values() if bake.keys is None))
    performed = (yield from _performed(handle, index, unknown)) if unknown else {}
    strip = handle.get()
    bakes = baked.of(strip)
    for name in own:
        path = keyable_name(name, index)
        _take_out(strip, path, bakes.pop(path), performed.get(name, {}))
    baked.store(strip, bakes)
    return f"{strip.name}: the controls add to the performance again"


def baked_controls(strip: Strip, index: int) -> dict[str, Bake]:
    """Those of one face, by their parameters' names."""
    bakes, names = baked.of(strip), (name for group in CHANNELS.values() for name in group)
    return {name: bakes[path] for name in names if (path := keyable_name(name, index)) in bakes}


def _performed(handle: Handle, index: int, frames: range) -> Steps[dict[str, Keys]]:
    """Each control as it is performed, on those of the media's `frames` on which the face is seen."""
    start = compat.timing(handle.get()).media_start
    whole = spanning(range(start + frames.start, start + frames.stop), plan.frames_to_render(handle.get()))
    made = yield from plan.as_keyed(handle, frames=whole)
    rows = yield from made.request("performed", face=index, frames=made.numbers)
    found: dict[str, Keys] = {}
    for frame, row in enumerate(rows, made.offsets.start + made.skipped):
        for name, value in row.items() if frame in frames else ():
            found.setdefault(name, {})[frame] = value
    return found


def _with_performance(strip: Strip, path: str, performed: Keys, frames: range, tolerance: float) -> Keys:
    """The control's whole curve, with the performance added on `frames`."""
    whole = spanning(widened(frames, 1), _keyed_frames(strip, path))
    values = _values(strip, path, whole)
    stated = {frame: values[frame] + performed.get(frame, 0) for frame in frames}
    keys = keyframes.thinned(stated, tolerance)
    for outside in (range(whole.start, frames.start), range(frames.stop, whole.stop)):
        keys |= keyframes.thinned({frame: values[frame] for frame in outside}, tolerance)
    return {frame: round(value, DIGITS) for frame, value in sorted(keys.items())}


def _take_out(strip: Strip, path: str, bake: Bake, performed: Keys) -> None:
    """Undo a bake. If it kept no keys, `performed` stands for them."""
    written = (
        dict(bake.keys)
        if bake.keys
        else {frame: performed.get(frame, 0) * (frame in bake.frames) for frame in widened(bake.frames, 1)}
    )
    frames, line = (
        spanning(covering(written), _keyed_frames(strip, path)),
        Curve(*zip(*written.items(), strict=True)),
    )
    changes = {frame: value - line.at(frame) for frame, value in _values(strip, path, frames).items()}
    _restore(strip, path, bake.before or {"value": 0})
    if max(map(abs, changes.values())) <= NOTHING:
        return
    changed = {frame: value + changes[frame] for frame, value in _values(strip, path, frames).items()}
    if max(changed.values()) - min(changed.values()) > NOTHING:
        _write(strip, path, keyframes.thinned(changed, NOTHING))
    else:
        _restore(strip, path, {"value": round(changed[frames[0]] / NOTHING) * NOTHING})


def _remembered(strip: Strip, path: str) -> dict[str, Any]:
    before: dict[str, Any] = {
        "value": getattr(strip, path),
        "muted": [each.mute for each in _extras(strip, path)],
    }
    if curve := keyframes.keyed_curve(strip, path):
        before["keys"] = keyframes.keys_of(curve, compat.timing(strip).media_start)
        before["curve"] = curve.mute, curve.extrapolation
    return before


def _restore(strip: Strip, path: str, before: dict[str, Any]) -> None:
    for extra, was_muted in zip(_extras(strip, path), before.get("muted", ()), strict=False):
        extra.mute = was_muted
    curve = keyframes.keyed_curve(strip, path)
    if "keys" in before:
        curve = curve or keyframes.write(strip, path, {0: 0})
        keyframes.set_keys(curve, before["keys"], compat.timing(strip).media_start)
        curve.mute, curve.extrapolation = before["curve"]
    elif curve:
        compat.action_curves(strip.id_data).remove(curve)
    setattr(strip, path, before["value"])
    keyframes.show_current(strip, path)


def _extras(strip: Strip, path: str) -> list:
    """The control's driver and its curve's modifiers. A bake takes in what they do, and mutes them."""
    curve = keyframes.keyed_curve(strip, path)
    drivers = [each for name, each in keyframes.curves_under(strip, path) if name == path and each.driver]
    return [*drivers, *(curve.modifiers if curve else ())]


def _write(strip: Strip, path: str, keys: Keys, group: str = "") -> None:
    for extra in _extras(strip, path):
        extra.mute = True
    start = compat.timing(strip).media_start
    keyframes.write(strip, path, {start + frame: value for frame, value in keys.items()}, group)


def _values(strip: Strip, path: str, frames: range) -> Keys:
    start = compat.timing(strip).media_start
    rows = keyframes.sample(strip, [path], range(start + frames.start, start + frames.stop))
    return {frame: value for frame, (value,) in zip(frames, rows, strict=True)}


def _keyed_frames(strip: Strip, path: str) -> range:
    curve, start = keyframes.keyed_curve(strip, path), compat.timing(strip).media_start
    points = curve.keyframe_points if curve else ()
    return covering(round(point.co.x) - start for point in points) if points else range(0)
