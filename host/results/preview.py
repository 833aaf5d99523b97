"""A shot's result before it is rendered: the current frame at once, and then the frames ahead, to play.

It is a strip that is never saved and never exported: see `watchers`.
"""

import itertools
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import bpy

from ...engine.core.errors import FacecastError
from ...engine.core.spec.ranges import overlap
from .. import compat
from ..compat import Strip
from ..process import tasks
from ..process.tasks import Status, Steps
from ..settings.properties import session
from ..strips import keyframes, links, shot_strip, shots, styling
from ..strips.shots import Handle
from . import digests, plan, preview_strip, rendered, review, sampling
from .preview_strip import Picture

LONGEST = 500
"""A longer shot is previewed so many frames at a time, which bounds the disk that it takes."""
UNKEYED = 1e-4
"""A slider that is further than this from its curve has been moved by hand."""


@dataclass
class _Cache:
    """The frames that were made with one state of the settings."""

    state: tuple = ()
    pictures: dict[int, Picture] = field(default_factory=dict)
    """By the timeline's frame."""
    moved: dict[str, float] = field(default_factory=dict)
    """See `_moved_sliders`."""
    trials: dict[int, Picture] = field(default_factory=dict)
    """Made with those, which spring back at the next change of frame."""
    made: plan.Plan | None = None
    shown: tuple = ()
    """What the strip was last laid out for."""


following: Handle | None = None
error = ""
"""Why the latest preview failed."""
notes: list[str] = []
"""What the engine said of the latest one."""
_cache = _Cache()
_ranges_set: set[str] = set()
"""The scenes whose preview range is this module's."""
_serial = itertools.count()


def clear() -> None:
    """Take the strip away. It comes back if a shot is still followed."""
    _cache.shown = ()
    preview_strip.remove_all()


def hide() -> None:
    """As `clear`, where no strip may be removed."""
    _cache.shown = ()
    for strip in preview_strip.everywhere():
        strip.mute = True


def end() -> None:
    global following, error
    following, error = None, ""
    notes.clear()
    clear()
    _delete(_start_cache(()))
    give_range_back()


def set_range(scene: compat.Scene, frames: range) -> None:
    """Have Blender loop these frames until the preview ends, unless the editor has set a range."""
    if not scene.use_preview_range:
        scene.use_preview_range = True
        scene.frame_preview_end, scene.frame_preview_start = frames[-1], frames[0]
        _ranges_set.add(scene.name)


def give_range_back() -> None:
    for scene in (scene for scene in bpy.data.scenes if scene.name in _ranges_set):
        scene.use_preview_range = False
    _ranges_set.clear()


def follows(source: Strip) -> bool:
    return following is not None and following.find() == source


def loop(source: Strip) -> range:
    """The frames that are previewed: the shot's, within the scene's preview range."""
    scene, frames = source.id_data, shot_strip.frames_playing(source)
    if scene.use_preview_range:
        frames = overlap(frames, range(scene.frame_preview_start, scene.frame_preview_end + 1)) or frames
    first = frames.index(_nearest(frames, scene.frame_current)) // LONGEST * LONGEST
    return frames[first : first + LONGEST]


def progress(source: Strip) -> tuple[int, int]:
    """How many of the loop's frames are ready, and how many it has."""
    frames = loop(source)
    return sum(frame in _cache.pictures for frame in frames), len(frames)


def is_due() -> bool:
    source = following and following.find()
    if following and not source:
        end()
    if not source:
        return False
    if (_state(source), _moved_sliders(source)) != (_cache.state, _cache.moved):
        return True
    return not error and (_next_frame(source) is not None or _layout(source) != _cache.shown)


def start(handle: Handle) -> Steps[None]:
    """Preview the current frame, and follow the shot from now on."""
    global following
    source = handle.get()
    if source.id_data.frame_current not in links.cut(source):
        raise FacecastError(f"{source.name} is not at the current frame: move the playhead onto it")
    if following != handle or error:
        end()
    following = handle
    yield from advance(handle)


def advance(handle: Handle) -> Steps[None]:
    """Make the frame that is wanted most, and show what there is."""
    global error
    source = handle.get()
    outdated = _start_cache(state) if (state := _state(source)) != _cache.state else []
    cache, error = _cache, ""
    if (moved := _moved_sliders(source)) != cache.moved:
        outdated += cache.trials.values()
        cache.moved, cache.trials, cache.made = moved, {}, None
    try:
        if (frame := _next_frame(source)) is not None:
            picture = _from_render(source, frame) or (yield from _from_engine(handle, cache, frame))
            (cache.trials if moved else cache.pictures)[frame] = picture
        if following == handle and cache is _cache:
            source = handle.get()
            layout = _layout(source)
            preview_strip.show(
                source, loop(source), cache.pictures | cache.trials, is_new=layout != cache.shown
            )
            cache.shown = layout
    except FacecastError as failure:
        error = str(failure)
        clear()
        raise
    finally:
        _delete(outdated)


def _from_engine(handle: Handle, cache: _Cache, frame: int) -> Steps[Picture]:
    offset = frame - compat.timing(handle.get()).origin
    if not (cache.made and offset in cache.made.offsets):
        # A keyed slider that has been moved should show before it is keyed again.
        cache.made = yield from plan.make(handle, animated=not cache.moved)
    made = cache.made
    yield Status("Previewing")
    reply = yield from made.request(
        "preview", frame=made.number(offset), overlay=session().overlay, stem=str(_new_stem())
    )
    notes[:] = reply["notes"]
    return Picture(Path(reply["path"]), made.direct, made.in_plate, reply["size"])


def _from_render(source: Strip, frame: int) -> Picture | None:
    """A copy of the rendered frame, if that is up to date."""
    if session().overlay != "none" or _cache.moved or review.of(source).is_due:
        return None
    for composite in links.results_of(source, links.COMPOSITE):
        if (made := rendered.of(composite)) and frame in compat.timing(composite).shown:
            file = shots.absolute(composite.directory) / composite.strip_elem_from_frame(frame).filename
            notes[:] = made.notes
            copy = shutil.copyfile(file, _new_stem().with_suffix(made.suffix))
            return Picture(copy, made.direct, made.in_plate, made.size)
    return None


def _next_frame(source: Strip) -> int | None:
    """The first that is lacking from the playhead on. Playback outruns the engine, so then from the start."""
    frames = loop(source)
    here = 0 if tasks.is_playing() else frames.index(_nearest(frames, source.id_data.frame_current))
    if _cache.moved:
        return None if frames[here] in _cache.trials else frames[here]
    return next((frame for frame in (*frames[here:], *frames[:here]) if frame not in _cache.pictures), None)


def _nearest(frames: range, frame: int) -> int:
    return min(max(frame, frames[0]), frames[-1])


def _moved_sliders(source: Strip) -> dict[str, float]:
    """The keyed sliders that do not stand where their curves put them."""
    moved: dict[str, float] = {}
    frame = source.id_data.frame_current
    for path, name in () if tasks.is_playing() else sampling.keyed_sliders(source).items():
        curves = [
            curve for at, curve in keyframes.curves_under(source, path) if at == path and not curve.mute
        ]
        if len(curves) == 1 and not curves[0].driver:
            keyed = sampling.within_limits(name, curves[0].evaluate(frame))
            moved |= {path: getattr(source, path)} if abs(getattr(source, path) - keyed) > UNKEYED else {}
    return moved


def _state(source: Strip) -> tuple:
    return digests.of(source), compat.timing(source).media_start, session().overlay


def _layout(source: Strip) -> tuple:
    paths = styling.FRAMING if links.shot_strip(source) else styling.STYLING
    return loop(source), styling.digests(source, paths), session().wipe


def _start_cache(state: tuple) -> list[Picture]:
    """Returns the pictures of the one before, which show until the first new one is there."""
    global _cache
    outdated, _cache = [*_cache.pictures.values(), *_cache.trials.values()], _Cache(state)
    return outdated


def _new_stem() -> Path:
    return Path(bpy.app.tempdir, f"facecast-preview-{next(_serial)}")


def _delete(pictures: list[Picture]) -> None:
    for picture in pictures:
        with suppress(OSError):  # It goes with Blender's temporary folder in any case.
            picture.file.unlink()
