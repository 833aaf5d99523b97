"""What Blender does to a strip's picture after reading it: framing, grading, modifiers and blending.

The engine works on the picture as it is read. Its results get the source's styling, and so line up with it.
"""

from typing import Any

import bpy

from .. import compat, rna
from ..compat import Strip
from . import colour, hiding, keyframes

PLACEMENT = (
    *(f"transform.{name}" for name in ("offset_x", "offset_y", "scale_x", "scale_y", "rotation")),
    *("use_flip_x", "use_flip_y"),
)
FRAMING = (*PLACEMENT, "transform.origin", *(f"crop.{name}" for name in ("min_x", "max_x", "min_y", "max_y")))
FILTER = "transform.filter"
GRADING = ("color_saturation", "color_multiply", "multiply_alpha", "use_linear_modifiers", "use_float")
BLENDING = ("blend_type", "blend_alpha")
ENCODING = ("colorspace_settings.name", "alpha_mode")
MODIFIERS = "modifiers"
STYLING = (*FRAMING, FILTER, *GRADING, *BLENDING, MODIFIERS)

_NEUTRAL = {
    **dict.fromkeys(FRAMING, 0),
    **dict.fromkeys(("transform.scale_x", "transform.scale_y", "color_saturation", "color_multiply"), 1),
    **{"transform.origin": [0.5, 0.5], "multiply_alpha": False, "blend_type": "ALPHA_OVER", "blend_alpha": 1},
}


def has(strip: Strip, path: str) -> bool:
    return hasattr(strip, path.partition(".")[0])


def assign(strip: Strip, path: str, value: Any) -> None:
    owner, _, name = path.rpartition(".")
    setattr(strip.path_resolve(owner) if owner else strip, name, value)


def value(strip: Strip, path: str) -> Any:
    return rna.plain(strip.path_resolve(path))


def modifiers(strip: Strip) -> list:
    return [modifier for modifier in strip.modifiers if modifier.name not in hiding.MODIFIERS]


def modifier_path(name: str) -> str:
    return f'{MODIFIERS}["{bpy.utils.escape_identifier(name)}"].'


def neutralise(strip: Strip) -> None:
    """Make the strip show its picture as it is read."""
    keyframes.clear(strip, (*STYLING, "mute"))
    strip.modifiers.clear()
    for path, neutral in _NEUTRAL.items():
        assign(strip, path, neutral)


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
            settings = [rna.describe(each, moving, modifier_path(each.name)) for each in modifiers(strip)]
        else:
            settings = [] if path in moving else [value(strip, path)]
        found[path] = rna.digest([settings, [curve for curve in curves if curve[0].startswith(path)]])
    return found


def copy_value(source: Strip, target: Strip, path: str) -> None:
    assign(target, path, value(source, path))
    keyframes.copy(source, target, path)


def copy_modifiers(source: Strip, target: Strip, replaced: list[str]) -> list[str]:
    """Put copies of the source's modifiers in place of those named. Returns the copies' names."""
    for name in replaced:
        if name in target.modifiers:
            keyframes.clear(target, modifier_path(name))
            target.modifiers.remove(target.modifiers[name])
    names = []
    for modifier in modifiers(source):
        twin = target.modifiers.new(modifier.name, modifier.type)
        rna.copy(modifier, twin, skip={"name"})
        keyframes.copy(source, target, modifier_path(modifier.name), renamed=modifier_path(twin.name))
        names.append(twin.name)
    return names
