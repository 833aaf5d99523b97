"""A shot is a source strip with a portrait or a mode that needs none, and the results that belong to it."""

import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ...engine.core.errors import FacecastError
from ...engine.core.spec.job import Job
from ...engine.core.spec.models import MODELS
from ...engine.core.spec.modes import MODES
from ...engine.core.spec.parameters import AUTO, DIRECT, Parameter
from .. import compat, rna
from ..compat import Scene, Strip
from ..settings.properties import FORMAT, MOST_FACES, SOURCE_TYPES
from . import effects, links, performers, selection
from .links import source_of

WRONG_STRIP = "Select a movie, image, meta or scene strip"
UNDIRECTED = "With Crop at None there is no face to direct: set Crop to Face under Motion"
ORPHAN = "This is a Facecast result whose source strip has gone. It plays, but cannot be rendered again"


def absolute(path: str) -> Path:
    return Path(bpy.path.abspath(path)).expanduser().resolve()


def is_shot(strip: Strip) -> bool:
    settings = strip.facecast
    return (
        strip.type in SOURCE_TYPES
        and not settings.link.role
        and (bool(settings.portrait) or has_own_face(strip))
    )


def is_still(strip: Strip) -> bool:
    return strip.type == "IMAGE" and len(strip.elements) == 1


def is_own_portrait(strip: Strip) -> bool:
    """A still with no other portrait, in Animate."""
    return is_still(strip) and not (strip.facecast.portrait or MODES[strip.facecast.mode].in_plate)


def has_own_face(strip: Strip) -> bool:
    """Whether the face that performs is the one in the strip."""
    return is_own_portrait(strip) or not MODES[strip.facecast.mode].has_portrait


def faces_of(strip: Strip) -> list[Any]:
    """The settings of each face."""
    return [strip.facecast, *strip.facecast.more_faces]


def portrait_of(strip: Strip, face: Any) -> Path | None:
    """In Animate, all the faces are in the first one's portrait."""
    if is_own_portrait(strip):
        return absolute(strip.directory) / strip.elements[0].filename
    path = (face if MODES[strip.facecast.mode].in_plate else strip.facecast).portrait
    return absolute(path) if path and not has_own_face(strip) else None


def hides_actor(strip: Strip) -> bool:
    """Whether the strip's own face is meant never to be seen."""
    return is_shot(strip) and not (has_own_face(strip) or strip.facecast.use_original)


def model_of(strip: Strip) -> str:
    """The shot's model. With no portrait none is run, and the default stands in."""
    return strip.facecast.model if MODES[strip.facecast.mode].has_portrait else Job.model


def takes_direction(strip: Strip) -> bool:
    return not (MODELS[model_of(strip)].is_network and strip.facecast.crop == "none")


def applies(strip: Strip, parameter: Parameter, index: int = 0) -> bool:
    """Whether the parameter has an effect on the face of that index."""
    is_barred = parameter in DIRECT and not (takes_direction(strip) and index < MOST_FACES)
    return parameter.applies(strip.facecast.mode, model_of(strip)) and not is_barred


def performer(strip: Strip, face: Any) -> Strip | None:
    """The sound or other take that performs for one of the shot's faces, if it can."""
    return performers.find(strip, face) if takes_direction(strip) else None


def shots_in(scene: Scene) -> list[Strip]:
    return sorted(filter(is_shot, compat.all_strips(scene)), key=lambda strip: links.cut(strip).start)


def active_strip(context: compat.Context) -> Strip | None:
    editor = compat.edit_scene(context).sequence_editor
    return editor and editor.active_strip


def active_source(context: compat.Context) -> Strip | None:
    """The active strip or, if that is a shot strip or a result, its source."""
    strip = active_strip(context)
    return source_of(strip) if strip else None


def selected_sources(context: compat.Context) -> list[Strip]:
    """The possible sources that are selected in the open meta, with shot strips standing for theirs."""
    scene = compat.edit_scene(context)
    level = compat.strips_in(selection.open_level(scene)) if scene.sequence_editor else ()
    sources = {source_of(strip) for strip in level if strip.select} - {None}
    usable = (strip for strip in sources if strip and strip.type in SOURCE_TYPES)
    return sorted(usable, key=lambda strip: links.cut(strip).start)


def named(scene: Scene, name: str) -> Strip:
    strip = next((strip for strip in compat.all_strips(scene) if strip.name == name), None)
    if strip is None:
        raise FacecastError(f'Scene "{scene.name}" has no strip called "{name}": check the name')
    return source_of(strip) or strip


def obstacle(strip: Strip, needs_portrait: bool = True) -> str | None:
    """Why the strip cannot be rendered, if it is plain without the engine."""
    settings = strip.facecast
    if settings.version > FORMAT:
        return "A newer Facecast made these settings: update the extension"
    if settings.link.role:
        return ORPHAN
    if strip.type not in SOURCE_TYPES:
        return WRONG_STRIP
    if strip.type == "SCENE" and not strip.scene:
        return "The strip has no scene: choose one"
    if strip.type == "MOVIECLIP" and not compat.clip_of(strip):
        return "The strip's clip cannot be read: put the strip in a meta, and the portrait on that"
    if any(effect.type == "SPEED" for effect, _ in effects.on(strip)):
        # Between two frames it would pick differently from the result than from a movie.
        return "A Speed Control strip retimes this one: put the portrait on that"
    if any(len(effects.on(used)) > 1 for used in effects.inputs_of(strip).values()):
        return "Another effect takes the strip that this one retimes: move that effect to this one"
    return _missing_input(strip) if needs_portrait else None


def _missing_input(strip: Strip) -> str | None:
    if is_own_portrait(strip) and not takes_direction(strip):
        return UNDIRECTED
    for face in faces_of(strip):
        if face.performance and takes_direction(strip) and not performer(strip, face):
            return f'No other sound or take is called "{face.performance}": choose the Performance again'
        if has_own_face(strip) or not (face == strip.facecast or MODES[strip.facecast.mode].in_plate):
            continue
        if not face.portrait:
            return (
                "Choose a portrait" if face == strip.facecast else "Choose a portrait for each of the Faces"
            )
        if not absolute(face.portrait).exists():
            return f"The portrait {face.portrait} is missing: choose it again"
    return None


@dataclass(frozen=True)
class Handle:
    """Finds a source strip again after a rename or an undo, where a reference would dangle."""

    scene: str
    name: str
    shot: str
    pair: str

    def find(self) -> Strip | None:
        strips = [strip for scene in bpy.data.scenes for strip in compat.all_strips(scene)]
        sources = [strip for strip in strips if not strip.facecast.link.role]
        linked = [strip for strip in sources if strip.facecast.link.pair == self.pair]
        # An undo can take the link away again.
        candidates = linked or [s for s in sources if not s.facecast.link.pair and self._names(s)]
        strip = max(candidates, key=self._likeness, default=None)
        if strip and not linked:
            link = strip.facecast.link
            link.shot, link.pair, link.owner = self.shot, self.pair, self.name
        return strip

    def get(self) -> Strip:
        if (strip := self.find()) is None:
            raise FacecastError(
                f'The strip "{self.name}" has gone: bring it back to use the frames made for it'
            )
        return strip

    def _names(self, strip: Strip) -> bool:
        return (strip.id_data.name, strip.name) == (self.scene, self.name)

    def _likeness(self, strip: Strip) -> tuple[bool, bool]:
        """A copy of the scene, or of the strip, has the same pair."""
        return strip.id_data.name == self.scene, strip.name == self.name


class Named(Handle):
    """Finds a strip that is not a shot, and leaves no link on it."""

    def find(self) -> Strip | None:
        strips = (strip for scene in bpy.data.scenes for strip in compat.all_strips(scene))
        return next(filter(self._names, strips), None)


def claim(strip: Strip, needs_portrait: bool = True) -> Handle:
    """Check the strip, and see that it has a folder, and a pair that no other source has."""
    if reason := obstacle(strip, needs_portrait):
        raise FacecastError(f"{strip.name}: {reason}")
    return identify(strip)


def identify(strip: Strip) -> Handle:
    """As `claim`, whether or not the strip can be rendered."""
    scene, link = strip.id_data, strip.facecast.link
    if not link.shot:
        taken = {other.facecast.link.shot for each in bpy.data.scenes for other in compat.all_strips(each)}
        pieces = [other for other in pieces_of(strip) if not other.facecast.link.shot]
        link.shot = _new_shot(min([strip, *pieces], key=lambda piece: piece.name), taken)
        for piece in pieces:  # In one folder, a person has one number however the footage is cut.
            piece.facecast.link.shot = link.shot
    for face in faces_of(strip):
        if found := performer(strip, face):
            face.performance = found.name
    if not link.pair or (links.is_copy(strip) and _shares_pair(strip)):
        links.give_pair(strip)
    if links.is_copy(strip):
        links.name_after(strip)
    link.owner = strip.name
    if 0 < strip.facecast.version < FORMAT:
        strip.facecast.version = FORMAT
    compat.note_cut(strip)
    return Handle(scene.name, strip.name, link.shot, link.pair)


def _shares_pair(strip: Strip) -> bool:
    others = (other.facecast.link for other in compat.all_strips(strip.id_data) if other != strip)
    return any(link.pair == strip.facecast.link.pair and not link.role for link in others)


def pieces_of(strip: Strip) -> list[Strip]:
    """The scene's other strips of the same movie in which the same portrait is to find its own actor."""

    def casting(piece: Strip) -> tuple[object, ...] | None:
        settings = piece.facecast
        finds_actor = (
            piece.type == "MOVIE" and settings.face == AUTO and is_shot(piece) and not obstacle(piece)
        )
        if not (finds_actor and settings.portrait and MODES[settings.mode].in_plate):
            return None
        return absolute(piece.filepath), absolute(settings.portrait), settings.output

    own = casting(strip)
    return [
        other
        for other in compat.all_strips(strip.id_data)
        if own and other != strip and casting(other) == own
    ]


def _new_shot(strip: Strip, taken: set[str]) -> str:
    """A safe folder name, which every machine of a farm arrives at alike."""
    file = Path(bpy.data.filepath).name or secrets.token_hex()
    stem = re.sub(r"\W+", "-", strip.name).strip("-")[:32] or "shot"
    names = (
        f"{stem}-{rna.digest([file, strip.id_data.name, strip.name, n])[:6]}" for n in range(len(taken) + 1)
    )
    return next(name for name in names if name not in taken)


def portable(path: Path) -> str:
    """`path` relative to the .blend, if it lies in or under the .blend's folder."""
    base = absolute("//")
    return (
        f"//{path.relative_to(base).as_posix()}" if bpy.data.filepath and base in path.parents else str(path)
    )
