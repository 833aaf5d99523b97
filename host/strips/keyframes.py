"""Reading and copying the animation of a strip's properties."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

from .. import compat, rna
from ..compat import Strip

Curve = Any

_POINTS = ("co", "handle_left", "handle_right")
_KEY_FIELDS = {
    **dict.fromkeys(("interpolation", "easing", "handle_left_type", "handle_right_type"), 1),
    **dict.fromkeys(("back", "amplitude", "period"), 1),
    **dict.fromkeys(_POINTS, 2),
}
"""The numbers that make up a keyframe, and how many each field holds."""


def drivers_of(owner: Any) -> Any:
    animation = getattr(owner, "animation_data", None)
    return animation.drivers if animation else ()


def curves_under(strip: Strip, prefix: str | tuple[str, ...] = "") -> Iterator[tuple[str, Curve]]:
    """The F-curves and drivers whose path from the strip starts with `prefix`, each with that path."""
    root = f"{strip.path_from_id()}."
    for curve in (*compat.action_curves(strip.id_data), *drivers_of(strip.id_data)):
        path = curve.data_path
        if path.startswith(root) and path.startswith(prefix, len(root)):
            yield path.removeprefix(root), curve


def describe(curve: Curve, origin: float) -> list:
    """Plain data that changes with the curve, but not when it moves along with the frame `origin`."""
    fields = {name: _read(curve, name) for name in _KEY_FIELDS}
    for name in _POINTS:
        fields[name][::2] = [round(frame - origin, 2) for frame in fields[name][::2]]
    extras = [rna.describe(part) for part in (*curve.modifiers, curve.driver) if part]
    return [curve.array_index, curve.mute, curve.extrapolation, fields, extras]


def describe_all(strip: Strip, prefix: str | tuple[str, ...] = "") -> list:
    origin = compat.timing(strip).start
    return [(path, describe(curve, origin)) for path, curve in curves_under(strip, prefix)]


def animated(strip: Strip) -> set[str]:
    """The paths, from the strip, of the properties whose values may change from frame to frame."""
    paths = {path for path, curve in curves_under(strip) if not curve.mute}
    root = f"{strip.path_from_id()}."
    return paths | {path.removeprefix(root) for path in _paths_in_nla(strip.id_data) if path.startswith(root)}


def sample(strip: Strip, paths: Sequence[str], frames: range) -> Generator[list[float], None, None]:
    """For each frame, the values of the strip's float properties at `paths`."""
    scene = strip.id_data
    curves = [(path, curve) for path, curve in curves_under(strip) if path in paths and not curve.mute]
    in_nla = _paths_in_nla(scene) & {f"{strip.path_from_id()}.{path}" for path in paths}
    if not in_nla and not any(curve.driver for _, curve in curves):
        by_path = dict(curves)
        still = {path: strip.path_resolve(path) for path in paths}
        for frame in frames:
            yield [by_path[path].evaluate(frame) if path in by_path else still[path] for path in paths]
        return
    # Only the dependency graph runs a driver's expression, or mixes NLA tracks.
    current = scene.frame_current
    try:
        for frame in frames:
            scene.frame_set(frame)
            yield [strip.path_resolve(path) for path in paths]
    finally:
        scene.frame_set(current)


def clear(strip: Strip, prefix: str | tuple[str, ...]) -> None:
    for _, curve in list(curves_under(strip, prefix)):
        (drivers_of if curve.driver else compat.action_curves)(strip.id_data).remove(curve)


def write(strip: Strip, path: str, keys: dict[int, float]) -> None:
    """Key a float on these frames, in place of its driver and of any keyframes on or between them."""
    if not keys:
        return
    strip.driver_remove(path)
    strip.keyframe_insert(path, frame=min(keys))
    (curve,) = (curve for name, curve in curves_under(strip, path) if name == path)
    curve.mute, points = False, curve.keyframe_points
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    for index in reversed(range(len(points))):
        if round(points[index].co.x) in keys:
            points.remove(points[index], fast=True)
    points.add(len(keys))
    for point, key in zip(points[-len(keys) :], keys.items(), strict=True):
        point.co, point.interpolation = key, "LINEAR"
    curve.update()
    setattr(strip, path, curve.evaluate(strip.id_data.frame_current))


def clear_if_flat(strip: Strip, path: str, tolerance: float) -> None:
    """Put one value in place of keyframes that all have it."""
    values = [value for _, curve in curves_under(strip, path) for value in _read(curve, "co")[1::2]]
    if values and max(values) - min(values) < tolerance:
        clear(strip, path)
        setattr(strip, path, round(values[0] / tolerance) * tolerance)


def copy(source: Strip, target: Strip, prefix: str, renamed: str | None = None) -> None:
    """Give `target` the source's animation under `prefix`, in place of its own."""
    renamed = renamed or prefix
    clear(target, renamed)
    for path, curve in list(curves_under(source, prefix)):
        data_path = f"{target.path_from_id()}.{renamed}{path.removeprefix(prefix)}"
        if curve.driver:
            drivers_of(source.id_data).from_existing(src_driver=curve).data_path = data_path
            continue
        twin = compat.action_curves(source.id_data).new(data_path, index=curve.array_index)
        twin.mute, twin.extrapolation = curve.mute, curve.extrapolation
        twin.keyframe_points.add(len(curve.keyframe_points))
        for name in _KEY_FIELDS:
            twin.keyframe_points.foreach_set(name, _read(curve, name))
        for modifier in curve.modifiers:
            rna.copy(modifier, twin.modifiers.new(modifier.type))


def shift(strip: Strip, frames: float, prefix: str | tuple[str, ...] = "") -> None:
    """Move the strip's keyframes later."""
    for _, curve in curves_under(strip, prefix):
        for name in () if curve.driver else _POINTS:
            numbers = _read(curve, name)
            numbers[::2] = [frame + frames for frame in numbers[::2]]
            curve.keyframe_points.foreach_set(name, numbers)


def _read(curve: Curve, name: str) -> list:
    numbers = [0] * (_KEY_FIELDS[name] * len(curve.keyframe_points))
    curve.keyframe_points.foreach_get(name, numbers)
    return numbers


def _paths_in_nla(scene: Any) -> set[str]:
    tracks = scene.animation_data.nla_tracks if scene.animation_data else ()
    actions = [part.action for track in tracks for part in track.strips if part.action]
    return {curve.data_path for action in actions for curve in compat.every_curve(action)}
