"""Marking Blender's own export as synthetic, wherever the format has room for it."""

from contextlib import ExitStack
from pathlib import Path

from ...engine.core import provenance
from ...engine.core.spec.ranges import overlap
from .. import compat, rna
from ..compat import Scene
from ..strips import links

MP4_LABEL = provenance.MP4_BOX + b"\0\0\0\x08free"
"""The empty box tells it from a video of the engine's, which the engine may replace."""
NOTE = f"Synthetic, made with Facecast: {provenance.SOURCE_TYPE}"
_PNG_HEADER_BYTES = 33


def is_synthetic(scene: Scene) -> bool:
    """Whether an export of the scene shows a result."""
    frames = range(scene.frame_start, scene.frame_end + 1)
    return scene.render.use_sequencer and _shows_a_result(scene, frames, set())


def add_note(scene: Scene, undo: ExitStack) -> None:
    """Blender writes the scene's note into Matroska, WebM, PNG, JPEG and EXR. It must not be burnt in."""
    render = scene.render
    if not render.use_stamp:
        note = f"{render.stamp_note_text} {NOTE}" if render.use_stamp_note else NOTE
        undo.enter_context(rna.changed(render, {"use_stamp_note": True, "stamp_note_text": note}))


def label_frame(scene: Scene) -> None:
    """Give a PNG that has just been written the label that other programs look for."""
    path = Path(scene.render.frame_path(frame=scene.frame_current))
    if scene.render.image_settings.file_format == "PNG" and path.is_file():
        data = path.read_bytes()
        if provenance.PNG_CHUNK not in data:
            path.write_bytes(data[:_PNG_HEADER_BYTES] + provenance.PNG_CHUNK + data[_PNG_HEADER_BYTES:])


def label_movie(scene: Scene) -> None:
    """The same for a finished MP4 or QuickTime file."""
    render, video = scene.render, Path(scene.render.frame_path())
    if render.is_movie_format and render.ffmpeg.format in ("MPEG4", "QUICKTIME") and video.is_file():
        with video.open("r+b") as file:
            file.seek(max(video.stat().st_size - len(MP4_LABEL), 0))
            if file.read() != MP4_LABEL:
                file.write(MP4_LABEL)


def _shows_a_result(scene: Scene, frames: range | None, visited: set[str]) -> bool:
    visited.add(scene.name)
    for strip in compat.all_strips(scene):
        outer = links.outermost(strip)
        if frames is None or overlap(compat.timing(outer).shown, frames):
            if strip.facecast.link.role == links.COMPOSITE and not (strip.mute or outer.mute):
                return True
            inner = strip.scene if strip.type == "SCENE" and strip.scene_input == "SEQUENCER" else None
            if inner and inner.name not in visited and _shows_a_result(inner, None, visited):
                return True
    return False
