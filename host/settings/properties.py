# mypy: disable-error-code="valid-type"
"""The settings that a .blend stores, made from the engine's table of parameters."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ...engine.core.spec.models import MODELS
from ...engine.core.spec.modes import MODES
from ...engine.core.spec.parameters import DIRECT, FIXED, KEYABLE, PARAMETERS, UNIT, Parameter
from .. import compat
from ..process import runtime

FORMAT = 2
"""The version of these settings. Raise it when a stored value changes its meaning."""
SOURCE_TYPES = ("MOVIE", "IMAGE", "META", "SCENE", "MOVIECLIP", "SPEED")
PORTRAIT_HELP = "A photograph of the new face, a folder of photographs of that person, or a clip of them"
PER_FACE = ("face", "same_faces", "portrait_face")
WHOLE_SHOT = ("crop", "holdout", "reference", "baked")
"""The parameters of which a shot has only one, however many faces it has."""
BAKE_ANCHOR = "facecast_baked_take"
MOST_FACES = 12
"""How many of a shot's faces can have settings of their own. Each adds its sliders to every strip."""
HANDLES = 6
"""A quarter of a second, which is enough to nudge a cut."""
MATTE_ITEMS = [
    ("mask", "New Face", "Where the new face shows"),
    ("hull", "Outline", "Within the face's outline"),
    ("occlusion", "In View", "Where nothing covers the face"),
]
MODEL_ITEMS, MODE_ITEMS = (
    [(row.name, row.label, row.summary) for row in table.values()] for table in (MODELS, MODES)
)


def keyable_name(name: str, index: int = 0) -> str:
    """Keyable values sit on the strip itself, because Blender cannot animate a strip's property group."""
    return f"facecast_{index + 1}_{name}" if index else f"facecast_{name}"


def slot(strip: compat.Strip, name: str, index: int = 0) -> tuple[Any, str]:
    """The struct and the property from which the face of that index takes a parameter."""
    parameter, face = PARAMETERS[name], strip.facecast.more_faces[index - 1] if index else strip.facecast
    is_own = (
        index and index < MOST_FACES and name not in WHOLE_SHOT and (parameter in DIRECT or face.own_settings)
    )
    if parameter.keyable:
        return strip, keyable_name(name, index if is_own else 0)
    return face if is_own or name in PER_FACE else strip.facecast, name


def _definition(parameter: Parameter, index: int = 0) -> Any:
    label = f"Face {index + 1} {parameter.label}" if index else parameter.label
    common: Any = {"name": label, "description": parameter.help, "default": parameter.default}
    if parameter.keyable:
        low, high = parameter.limits or UNIT
        return FloatProperty(**common, min=low, max=high, subtype="FACTOR" if low >= 0 else "NONE")
    common["options"] = set()
    if parameter.choices:
        return EnumProperty(**common, items=[(name, name.title(), "") for name in parameter.choices])
    if isinstance(parameter.default, bool):
        return BoolProperty(**common)
    if isinstance(parameter.default, str):
        return StringProperty(**common)
    return IntProperty(**common, min=0)


def _path(name: str, description: str, subtype: Any = "FILE_PATH", **more: Any) -> Any:
    return StringProperty(
        name=name, description=description, subtype=subtype, options=compat.RELATIVE_PATHS, **more
    )


def _begin_shot(settings: Any, context: compat.Context) -> None:
    """A strip becomes a shot when it gets its first portrait, or a mode that needs none."""
    if not settings.version and not settings.is_property_set("model"):
        settings.model = runtime.preferences().model
    settings.version = settings.version or FORMAT


def _holdout_choices(settings: Any, context: compat.Context, text: str) -> list[tuple[str, str]]:
    strips = [strip for strip in compat.all_strips(settings.id_data) if strip.type != "SOUND"]
    return [(strip.name, "Strip") for strip in strips] + [(mask.name, "Mask") for mask in bpy.data.masks]


def _performance_choices(settings: Any, context: compat.Context, text: str) -> list[tuple[str, str]]:
    strips = (
        strip for strip in compat.all_strips(settings.id_data) if strip.type in ("SOUND", *SOURCE_TYPES)
    )
    sources = (strip for strip in strips if not strip.facecast.link.role)
    others = (each for each in sources if settings not in (each.facecast, *each.facecast.more_faces))
    return [(strip.name, strip.type.title()) for strip in others]


def _performance() -> Any:
    return StringProperty(
        name="Performance",
        description="A sound strip that moves the lips, or another take that performs in this one's place. "
        "It counts where it lies on the timeline, and may be muted",
        search=_performance_choices,
    )


class FacecastFace(bpy.types.PropertyGroup):
    """Another of the shot's faces."""

    portrait: _path("Portrait", PORTRAIT_HELP)
    performance: _performance()
    own_settings: BoolProperty(
        name="Own Settings",
        description="Whether it has its own settings, or takes the first face's",
        options=set(),
    )


class FacecastLink(bpy.types.PropertyGroup):
    """What ties a source strip to its results. Splitting or duplicating a strip copies it."""

    shot: StringProperty(description="The name of the shot's folder, which the parts of a split strip share")
    pair: StringProperty(description="The same on a source and its results, and on no other strip")
    owner: StringProperty(description="The source strip's name when it was last looked at")
    role: StringProperty(description="Which of a shot's strips this is; empty on a source")
    still: IntVectorProperty(description="A still's left edge, duration and hold offset when last looked at")
    memory: StringProperty(description="JSON: what the last render gave this strip", default="{}")


class FacecastSettings(bpy.types.PropertyGroup):
    version: IntProperty(description="The format of these settings; 0 until the strip is a shot")
    link: PointerProperty(type=FacecastLink)
    portrait: _path("Portrait", PORTRAIT_HELP, update=_begin_shot)
    more_faces: CollectionProperty(type=FacecastFace)
    model: EnumProperty(
        name="Model", description="What animates the portrait", items=MODEL_ITEMS, options=set()
    )
    checkpoint: _path(
        "Checkpoint", "A .pth.tar, as it is and not unpacked, or a .safetensors. Empty is the installed one"
    )
    mode: EnumProperty(
        name="Mode", description="What to make", items=MODE_ITEMS, options=set(), update=_begin_shot
    )
    performance: _performance()
    holdout: StringProperty(
        name="Holdout",
        description="A strip, a mask or a file that is white where the plate stays. "
        "It adds to what is found in front of the face",
        search=_holdout_choices,
    )
    output: _path(
        "Folder", "Each shot's frames go in a folder of their own in here", "DIR_PATH", default="//facecast/"
    )
    handles: IntProperty(
        name="Handles",
        description="Spare frames to render before and after the cut",
        default=HANDLES,
        min=0,
        options=set(),
    )
    use_original: BoolProperty(
        name="Original",
        description="The strip is exported as it was filmed, and Render All leaves it out",
        options=set(),
    )
    mask_strips: BoolProperty(
        name="Mask Strips",
        description="Add the three muted mask strips with the result. Their files are written either way",
        default=True,
        options=set(),
    )


for _parameter in FIXED:
    if _parameter.name != "holdout":
        FacecastSettings.__annotations__[_parameter.name] = _definition(_parameter)
    if _parameter.name not in WHOLE_SHOT:
        FacecastFace.__annotations__[_parameter.name] = _definition(_parameter)


class FacecastJob(bpy.types.PropertyGroup):
    """A line of the engine's job history."""

    number: IntProperty()
    state: StringProperty()
    summary: StringProperty()
    error: StringProperty()
    output: StringProperty()
    first: IntProperty()
    last: IntProperty()


class FacecastSession(bpy.types.PropertyGroup):
    """What the panels show that is not saved."""

    overlay: EnumProperty(
        name="Overlay",
        description="What to draw over the preview",
        items=[
            ("none", "No Overlay", "The result alone"),
            ("landmarks", "Tracking", "The tracked points"),
            *MATTE_ITEMS,
        ],
    )
    wipe: FloatProperty(
        name="Wipe",
        description="How much of the preview, from the left, shows the original",
        min=0,
        max=1,
        subtype="FACTOR",
        options=set(),
    )
    face_index: IntProperty(description="Which of the shot's faces the sidebar shows", min=0)
    jobs: CollectionProperty(type=FacecastJob)
    job_index: IntProperty(name="Job")


def session() -> Any:
    manager: Any = bpy.data.window_managers[0]
    return manager.facecast


_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (FacecastFace, FacecastLink, FacecastSettings, FacecastJob, FacecastSession)
)
_ATTACHED = (
    (compat.STRIP_CLASS, "facecast", PointerProperty(type=FacecastSettings)),
    *(
        (compat.STRIP_CLASS, keyable_name(parameter.name, index), _definition(parameter, index))
        for index in range(MOST_FACES)
        for parameter in KEYABLE
    ),
    (compat.STRIP_CLASS, BAKE_ANCHOR, FloatProperty(name="Start of the Baked Take", options={"ANIMATABLE"})),
    (bpy.types.WindowManager, "facecast", PointerProperty(type=FacecastSession)),
)


def register() -> None:
    _register_classes()
    for owner, name, definition in _ATTACHED:
        setattr(owner, name, definition)


def unregister() -> None:
    for owner, name, _ in _ATTACHED:
        delattr(owner, name)
    _unregister_classes()
