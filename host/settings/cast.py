"""Adding and removing a shot's faces, and giving one settings of its own."""

from ...engine.core.spec.modes import MODES
from ...engine.core.spec.parameters import DIRECT, FIXED, KEYABLE
from ..compat import Strip
from ..strips import keyframes, shots
from . import baked
from .properties import MOST_FACES, keyable_name, slot


def add(strip: Strip) -> int:
    """The new face is the first that no other has taken. Returns its index."""
    in_portrait = ["portrait_face"] * (not MODES[strip.facecast.mode].in_plate)
    names = [*in_portrait, *["face"] * (not shots.is_own_portrait(strip))]
    added = strip.facecast.more_faces.add()
    for name in names:
        setattr(strip.facecast, name, getattr(strip.facecast, name) or 1)
        taken = {getattr(face, name) for face in shots.faces_of(strip)}
        setattr(added, name, min(set(range(1, len(taken) + 2)) - taken))
    return len(strip.facecast.more_faces)


def remove(strip: Strip, index: int) -> None:
    """The faces after it move up, with their sliders, keyframes and bakes."""
    bakes, last = baked.of(strip), min(len(strip.facecast.more_faces), MOST_FACES - 1)
    for place, name in ((place, each.name) for place in range(index, last + 1) for each in KEYABLE):
        path, following = keyable_name(name, place), keyable_name(name, place + 1)
        keyframes.clear(strip, path)
        strip.property_unset(path)
        bakes.pop(path, None)
        if place < last:
            _copy_slider(strip, following, path)
            bakes |= {path: bakes[following]} if following in bakes else {}
    if bakes != baked.of(strip):
        baked.store(strip, bakes)
    strip.facecast.more_faces.remove(index - 1)


def set_apart(strip: Strip, index: int) -> None:
    """Give the face settings of its own, which begin as the first face's."""
    strip.facecast.more_faces[index - 1].own_settings = True
    for parameter in (each for each in (*KEYABLE, *FIXED) if each not in DIRECT and each.group != "Shot"):
        if (own := slot(strip, parameter.name, index)) == (first := slot(strip, parameter.name)):
            continue
        if parameter.keyable:
            _copy_slider(strip, first[1], own[1])
        else:
            setattr(*own, getattr(*first))


def _copy_slider(strip: Strip, path: str, target: str) -> None:
    setattr(strip, target, getattr(strip, path))
    keyframes.copy(strip, strip, path, renamed=target)
