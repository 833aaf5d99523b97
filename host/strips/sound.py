"""A sound strip, or a meta of them, as a file for the engine."""

import os
import wave
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy

from ...engine.core.errors import FacecastError
from ...engine.core.files import retried
from ...engine.core.spec.job import is_named_as_sound
from .. import compat, rna
from ..compat import Scene, Strip
from . import footage, keyframes, picture
from .shots import absolute


def is_sound(strip: Strip) -> bool:
    inner = list(compat.strips_in(strip)) if strip.type == "META" else []
    return strip.type == "SOUND" or (bool(inner) and all(map(is_sound, inner)))


def describe(strip: Strip) -> list:
    """Plain data that changes with what is heard, but not when the strip is only moved or muted.

    A file that is read whole is heard the same however its strip is trimmed.
    """
    time = compat.timing(strip)
    if strip.type == "META":
        content: list = [
            (describe(each), compat.timing(each).start - time.start, each.mute)
            for each in compat.strips_in(strip)
        ]
    else:
        packed = strip.sound.packed_file
        retiming = [key.timeline_frame - time.origin for key in compat.retiming_keys(strip)]
        content = [packed.size if packed else picture.stamp(_file(strip)), _offset(strip), retiming]
    edges = [time.left - time.start, time.right - time.start, time.skipped]
    return [content, None if plays_its_file(strip) else edges, str(footage.scene_rate(strip.id_data))]


def as_file(strip: Strip, folder: Path) -> tuple[Path, float]:
    """The file, and the timeline's frame on which it begins. All but a plain sound file is mixed down."""
    for each in (each for each in _sounds(strip) if not (each.sound.packed_file or _file(each).is_file())):
        raise FacecastError(f"{each.name}: {_file(each)} is missing: restore it, or use Find Missing Files")
    time = compat.timing(strip)
    if plays_its_file(strip):
        return _file(strip), time.start - time.skipped
    frames = range(max(time.left, 0), max(time.right, 1))  # Blender mixes no frame before 0.
    volumes = [keyframes.describe_all(each, "volume") or each.volume for each in _sounds(strip)]
    path = footage.scratch_file(folder, f"{rna.digest([describe(strip), volumes, len(frames)])}.wav")
    if not path.exists():
        partial = path.with_suffix(f".{os.urandom(4).hex()}.wav")
        with ExitStack() as undo:
            _solo(strip, undo)
            mix_down(strip.id_data, frames, partial)
        retried(partial.replace, path)
    surround = [each for each in _sounds(strip) if each.sound.channels not in ("MONO", "STEREO")]
    if surround and _is_silent(path):
        raise FacecastError(
            f"{surround[0].name} is silent in Blender, which plays no subwoofer channel and none past the "
            "eighth: export the voice as a WAV of its own"
        )
    return path, frames.start


def mix_down(scene: Scene, frames: range, path: Path) -> None:
    """The scene's own mute and volume are for listening, so they are left out."""
    wanted = {"frame_start": frames[0], "frame_end": frames[-1], "use_audio": True, "audio_volume": 1}
    with rna.changed(scene, wanted), compat.editing(scene):
        bpy.ops.sound.mixdown(filepath=str(path), container="WAV", codec="PCM")


def _is_silent(path: Path) -> bool:
    with wave.open(str(path)) as mixed:
        return not mixed.readframes(mixed.getnframes()).strip(b"\0")


def plays_its_file(strip: Strip) -> bool:
    return (
        strip.type == "SOUND"
        and is_named_as_sound(_file(strip))
        and not (strip.sound.packed_file or _offset(strip) or len(compat.retiming_keys(strip)))
    )


def _solo(strip: Strip, undo: ExitStack) -> None:
    """Let the strip be heard, even if it is muted, and nothing else."""

    def mute(owner: Any, value: bool) -> None:
        undo.enter_context(rna.changed(owner, {"mute": value}))

    own = list(_sounds(strip))
    for other in compat.all_strips(strip.id_data):
        if other.type in ("SOUND", "SCENE") and other not in own:
            mute(other, True)
    while strip:
        mute(strip, False)
        mute(compat.container_of(strip).channels[strip.channel], False)
        strip = strip.parent_meta()


def _sounds(strip: Strip) -> Iterator[Strip]:
    if strip.type == "SOUND":
        yield strip
    for inner in compat.strips_in(strip) if strip.type == "META" else ():
        yield from _sounds(inner)


def _file(strip: Strip) -> Path:
    return absolute(bpy.path.abspath(strip.sound.filepath, library=strip.sound.library))


def _offset(strip: Strip) -> float:
    """Blender 4.2 has none."""
    return getattr(strip, "sound_offset", 0.0)
