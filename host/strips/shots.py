"""A shot is a source strip with a portrait, and the result strips that belong to it."""

import re
import secrets
from dataclasses import dataclass
from pathlib import Path

import bpy

from ...engine.errors import FacecastError
from .. import compat, rna
from ..compat import Scene, Strip
from ..settings.properties import FORMAT
from . import links
from .links import source_of

SOURCE_TYPES = ("MOVIE", "IMAGE", "META", "SCENE", "MOVIECLIP", "SPEED")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mts", ".ts", ".mxf")
WRONG_STRIP = "Select a movie, image, meta or scene strip"
ORPHAN = "This is a Facecast result whose source strip has gone. It plays, but cannot be rendered again"


def absolute(path: str) -> Path:
    return Path(bpy.path.abspath(path)).expanduser().resolve()


def is_shot(strip: Strip) -> bool:
    return strip.type in SOURCE_TYPES and bool(strip.facecast.portrait) and not strip.facecast.link.role


def shots_in(scene: Scene) -> list[Strip]:
    return sorted(filter(is_shot, compat.all_strips(scene)), key=lambda strip: compat.timing(strip).left)


def active_strip(context: compat.Context) -> Strip | None:
    editor = compat.edit_scene(context).sequence_editor
    return editor and editor.active_strip


def active_source(context: compat.Context) -> Strip | None:
    """The active strip or, if that is a result, its source."""
    strip = active_strip(context)
    return source_of(strip) if strip else None


def selected_sources(context: compat.Context) -> list[Strip]:
    """The possible sources that are selected in the open meta, with results standing for theirs."""
    editor = compat.edit_scene(context).sequence_editor
    level = compat.strips_in(editor.meta_stack[-1] if editor.meta_stack else editor) if editor else ()
    sources = {source_of(strip) for strip in level if strip.select} - {None}
    usable = (strip for strip in sources if strip and strip.type in SOURCE_TYPES)
    return sorted(usable, key=lambda strip: compat.timing(strip).left)


def named(scene: Scene, name: str) -> Strip:
    strip = next((strip for strip in compat.all_strips(scene) if strip.name == name), None)
    if strip is None:
        raise FacecastError(f'Scene "{scene.name}" has no strip called "{name}": check the name')
    return source_of(strip) or strip


def inputs_of(strip: Strip) -> dict[str, Strip]:
    """The strips that an effect takes, by the names of its inputs."""
    return {name: used for name in ("input_1", "input_2") if (used := getattr(strip, name, None))}


def effects_on(strip: Strip) -> list[tuple[Strip, str]]:
    """Each effect that takes the strip, with the name of that input."""
    neighbours = compat.strips_in(compat.container_of(strip))
    return [(other, name) for other in neighbours for name, used in inputs_of(other).items() if used == strip]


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
    if any(effect.type == "SPEED" for effect, _ in effects_on(strip)):
        # Between two frames it would pick differently from the result than from a movie.
        return "A Speed Control strip retimes this one: put the portrait on that"
    for face in (settings, *settings.more_faces) if needs_portrait else ():
        if not face.portrait:
            return "Choose a portrait" if face == settings else "Choose a portrait for each of the Faces"
        if not absolute(face.portrait).is_file():
            return f"The portrait {face.portrait} is missing: choose it again"
        if Path(face.portrait).suffix.lower() in VIDEO_SUFFIXES:
            return f"The portrait {face.portrait} is a video: choose a picture, or a frame of a strip"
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
            for member in (*links.results_of(strip), strip):
                link = member.facecast.link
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


def claim(strip: Strip, needs_portrait: bool = True) -> Handle:
    """Check the strip, and see that it has a folder, and a pair that no other source has."""
    if reason := obstacle(strip, needs_portrait):
        raise FacecastError(f"{strip.name}: {reason}")
    scene, link = strip.id_data, strip.facecast.link
    links.separate(scene)
    if not link.shot:
        taken = {other.facecast.link.shot for each in bpy.data.scenes for other in compat.all_strips(each)}
        link.shot = _new_shot(strip, taken)
    if not link.pair:
        links.give_pair(strip, links.results_of(strip))
    link.owner = strip.name
    return Handle(scene.name, strip.name, link.shot, link.pair)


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
