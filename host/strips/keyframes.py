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
    fields = keys_of(curve, origin)
    for name in _POINTS:  # A move far along the timeline costs a handle some digits.
        fields[name][::2] = [round(frame, 2) for frame in fields[name][::2]]
    extras = [rna.describe(part) for part in (*curve.modifiers, curve.driver) if part]
    return [curve.array_index, curve.mute, curve.extrapolation, fields, extras]


def describe_all(strip: Strip, prefix: str | tuple[str, ...] = "") -> list:
    time = compat.timing(strip)
    origin = time.start - time.skipped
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


def keyed_curve(strip: Strip, path: str) -> Curve | None:
    """The property's F-curve, as against its driver."""
    return next(
        (curve for name, curve in curves_under(strip, path) if name == path and not curve.driver), None
    )


def write(strip: Strip, path: str, keys: dict[int, float], group: str = "") -> Curve:
    """Key a float on these frames alone, with straight lines between them."""
    if (curve := keyed_curve(strip, path)) is None:
        owner, name = rna.owner_of(strip, path)
        owner.keyframe_insert(name, frame=min(keys))
        curve = keyed_curve(strip, path)
    assert curve
    if group:
        groups = compat.curve_groups(strip.id_data)
        curve.group = groups.get(group) or groups.new(group)
    curve.mute, curve.extrapolation, points = False, "CONSTANT", curve.keyframe_points
    points.clear()
    points.add(len(keys))
    for point, key in zip(points, sorted(keys.items()), strict=True):
        point.co, point.interpolation = key, "LINEAR"
    curve.update()
    show_current(strip, path)
    return curve


def show_current(strip: Strip, path: str) -> None:
    """Give the property its curve's value, as a change of frame would."""
    frame, (owner, name) = strip.id_data.frame_current, rna.owner_of(strip, path)
    ((value,),) = sample(strip, [path], range(frame, frame + 1))
    setattr(owner, name, type(getattr(owner, name))(value))


def thinned(keys: dict[int, float], tolerance: float) -> dict[int, float]:
    """Those of the keys between which straight lines pass within `tolerance` of all the rest."""
    frames = sorted(keys)
    kept, pending = {frames[0], frames[-1]}, [frames]
    while pending:  # Douglas and Peucker's method.
        part = pending.pop()
        slope = (keys[part[-1]] - keys[part[0]]) / max(part[-1] - part[0], 1)
        errors = [abs(keys[frame] - keys[part[0]] - slope * (frame - part[0])) for frame in part]
        if max(errors) > tolerance:
            worst = errors.index(max(errors))
            kept.add(part[worst])
            pending += [part[: worst + 1], part[worst:]]
    return {frame: keys[frame] for frame in sorted(kept)}


def keys_of(curve: Curve, origin: float) -> dict[str, list]:
    """The curve's keyframes as plain data, with frames counted from `origin`."""
    fields = {name: _read(curve, name) for name in _KEY_FIELDS}
    for name in _POINTS:
        fields[name][::2] = [frame - origin for frame in fields[name][::2]]
    return fields


def set_keys(curve: Curve, fields: dict[str, list], origin: float) -> None:
    """The reverse of `keys_of`."""
    if len(curve.keyframe_points) != (count := len(fields["co"]) // 2):
        curve.keyframe_points.clear()
        curve.keyframe_points.add(count)
    for name, stored in fields.items():
        numbers = list(stored)
        if name in _POINTS:
            numbers[::2] = [frame + origin for frame in numbers[::2]]
        curve.keyframe_points.foreach_set(name, numbers)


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
        set_keys(twin, keys_of(curve, 0), 0)
        for modifier in curve.modifiers:
            rna.copy(modifier, twin.modifiers.new(modifier.type))


def shift(strip: Strip, frames: float, prefix: str | tuple[str, ...] = "") -> None:
    """Move the strip's keyframes later."""
    for _, curve in curves_under(strip, prefix):
        if frames and not curve.driver:
            set_keys(curve, keys_of(curve, 0), frames)


def _read(curve: Curve, name: str) -> list:
    numbers = [0] * (_KEY_FIELDS[name] * len(curve.keyframe_points))
    curve.keyframe_points.foreach_get(name, numbers)
    return numbers


def _paths_in_nla(scene: Any) -> set[str]:
    tracks = scene.animation_data.nla_tracks if scene.animation_data else ()
    actions = [part.action for track in tracks for part in track.strips if part.action]
    return {curve.data_path for action in actions for curve in compat.every_curve(action)}
