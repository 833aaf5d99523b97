"""What Blender does to a strip's picture after reading it: framing, grading, modifiers and blending.

The engine works on the picture as it is read. Its results get the source's framing, and so line up with it.
Its *look*, which is its grading and blending, goes on the shot strip.
"""

from typing import Any

import bpy

from .. import compat, rna
from ..compat import Strip
from . import colour, keyframes

PLACEMENT = (
    *(f"transform.{name}" for name in ("offset_x", "offset_y", "scale_x", "scale_y", "rotation")),
    *("use_flip_x", "use_flip_y"),
)
CROP = tuple(f"crop.{name}" for name in ("min_x", "max_x", "min_y", "max_y"))
FRAMING = (*PLACEMENT, "transform.origin", *CROP)
FILTER = "transform.filter"
GRADING = ("color_saturation", "color_multiply", "multiply_alpha")
MODIFYING = ("use_linear_modifiers", "use_float")
BLENDING = ("blend_type", "blend_alpha")
ENCODING = ("colorspace_settings.name", "alpha_mode")
MODIFIERS = "modifiers"
STYLING = (*FRAMING, FILTER, *GRADING, *BLENDING, *MODIFYING, MODIFIERS)

_NEUTRAL = {
    **dict.fromkeys(FRAMING, 0),
    **dict.fromkeys(("transform.scale_x", "transform.scale_y", "color_saturation", "color_multiply"), 1),
    **{"transform.origin": [0.5, 0.5], "multiply_alpha": False, "blend_type": "ALPHA_OVER", "blend_alpha": 1},
}
_NO_LOOK = {path: _NEUTRAL.get(path, False) for path in (*GRADING, *BLENDING, "mute")}


def has(strip: Strip, path: str) -> bool:
    return hasattr(strip, path.partition(".")[0])


def assign(strip: Strip, path: str, value: Any) -> None:
    setattr(*rna.owner_of(strip, path), value)


def value(strip: Strip, path: str) -> Any:
    return rna.plain(strip.path_resolve(path))


def modifier_path(name: str) -> str:
    return f'{MODIFIERS}["{bpy.utils.escape_identifier(name)}"].'


def neutralise(strip: Strip) -> None:
    """Make the strip show its picture as it is read."""
    clear_look(strip)
    clear_modifiers(strip)
    keyframes.clear(strip, (*FRAMING, FILTER))
    for path in FRAMING:
        assign(strip, path, _NEUTRAL[path])


def fitted(size: tuple[int, int], scene: compat.Scene) -> dict[str, Any]:
    """The framing that fits a picture of this size into the scene."""
    scale = min(scene.render.resolution_x / size[0], scene.render.resolution_y / size[1])
    return {path: scale if ".scale_" in path else _NEUTRAL[path] for path in FRAMING}


def encoding_of(filename: str, is_matte: bool = False) -> dict[str, Any]:
    """How Blender should read a frame that the engine wrote from a portrait or from Blender's own render."""
    linear = filename.endswith(".exr")
    values = (colour.float_space(), "PREMUL") if linear else (colour.byte_space(), "STRAIGHT")
    values = (colour.data_space(), "STRAIGHT") if is_matte else values
    return dict(zip(ENCODING, values, strict=True))


def digests(strip: Strip, paths: tuple[str, ...] = STYLING) -> dict[str, str]:
    """For each part of the styling that the strip has, text that changes with it but not with the frame."""
    moving, curves = keyframes.animated(strip), keyframes.describe_all(strip)
    found = {}
    for path in (path for path in paths if has(strip, path)):
        if path == MODIFIERS:
            settings = [rna.describe(each, moving, modifier_path(each.name)) for each in strip.modifiers]
        else:
            settings = [] if path in moving else [value(strip, path)]
        found[path] = rna.digest([settings, [curve for curve in curves if curve[0].startswith(path)]])
    return found


def copy_value(source: Strip, target: Strip, path: str) -> None:
    assign(target, path, value(source, path))
    keyframes.copy(source, target, path)


def copy_modifiers(source: Strip, target: Strip) -> None:
    """Add copies of the source's modifiers to the target's."""
    for path in (path for path in MODIFYING if has(source, path) and value(source, path)):
        assign(target, path, True)
    for modifier in source.modifiers:
        twin = target.modifiers.new(modifier.name, modifier.type)
        rna.copy(modifier, twin, skip={"name"})
        keyframes.copy(source, target, modifier_path(modifier.name), renamed=modifier_path(twin.name))


def move_modifiers(source: Strip, target: Strip) -> None:
    copy_modifiers(source, target)
    clear_modifiers(source)


def clear_modifiers(strip: Strip) -> None:
    keyframes.clear(strip, MODIFIERS)
    strip.modifiers.clear()


def copy_look(source: Strip, target: Strip) -> None:
    """Copy whatever saturation, gain, blending and mute the source has, with their keyframes."""
    moving = keyframes.animated(source)
    for path, plain in _NO_LOOK.items():
        if has(source, path) and (path in moving or value(source, path) != plain):
            copy_value(source, target, path)


def move_look(source: Strip, target: Strip) -> None:
    copy_look(source, target)
    clear_look(source)


def clear_look(strip: Strip) -> None:
    keyframes.clear(strip, tuple(_NO_LOOK))
    for path in (path for path in _NO_LOOK if has(strip, path)):
        assign(strip, path, _NO_LOOK[path])
