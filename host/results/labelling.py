"""Marking Blender's own export as synthetic, where the format has room for it."""

from pathlib import Path

from ...engine.core import provenance
from ...engine.core.spec.ranges import overlap
from .. import compat
from ..compat import Scene
from ..strips import links

LABEL = provenance.MP4_BOX + b"\0\0\0\x08free"
"""The empty box tells it from a video of the engine's, which the engine may replace."""


def label_export(scene: Scene) -> None:
    """Call after rendering an animation. Only MP4 and QuickTime take a label after they are written."""
    render = scene.render
    if not (
        render.is_movie_format and render.use_sequencer and render.ffmpeg.format in ("MPEG4", "QUICKTIME")
    ):
        return
    video = Path(render.frame_path())
    if video.is_file() and _shows_a_result(scene, range(scene.frame_start, scene.frame_end + 1), set()):
        with video.open("r+b") as file:
            file.seek(max(video.stat().st_size - len(LABEL), 0))
            if file.read() != LABEL:
                file.write(LABEL)


def _shows_a_result(scene: Scene, frames: range | None, visited: set[str]) -> bool:
    visited.add(scene.name)
    for strip in compat.all_strips(scene):
        if frames is None or overlap(compat.timing(strip).shown, frames):
            if strip.facecast.link.role == links.COMPOSITE and not strip.mute:
                return True
            inner = strip.scene if strip.type == "SCENE" and strip.scene_input == "SEQUENCER" else None
            if inner and inner.name not in visited and _shows_a_result(inner, None, visited):
                return True
    return False
