"""Put a portrait's face in a clip, fade it in, and leave shot.blend and shot.mp4 in a folder.

    blender --background --python-exit-code 1 --python render_shot.py -- PORTRAIT CLIP FOLDER [FIRST LAST]

The Facecast extension must be enabled and set up. The `hasattr` and version tests span Blender 4.2 to 5.x.
"""

import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

import bpy

portrait, clip, folder, *cut = sys.argv[sys.argv.index("--") + 1 :]
output = Path(folder).resolve()
output.mkdir(parents=True, exist_ok=True)

bpy.ops.wm.read_homefile(app_template="Video_Editing")
scene: Any = bpy.context.scene
editor = scene.sequence_editor_create()
strips = editor.strips if hasattr(editor, "strips") else editor.sequences
strip = editor.active_strip = strips.new_movie("shot", str(Path(clip).resolve()), channel=2, frame_start=1)

rate = Fraction(strip.fps).limit_denominator(1001)
scene.render.fps, scene.render.fps_base = round(rate), float(round(rate) / rate)
scene.render.resolution_x, scene.render.resolution_y = (
    strip.elements[0].orig_width,
    strip.elements[0].orig_height,
)
scene.view_settings.view_transform = "Standard"

left, right = (
    ("left_handle", "right_handle")
    if hasattr(strip, "left_handle")
    else ("frame_final_start", "frame_final_end")
)
first, last = map(int, cut or (1, getattr(strip, right) - 1))
setattr(strip, left, first)
setattr(strip, right, last + 1)
scene.frame_end, scene.frame_start, scene.frame_current = last, first, last
strips.new_sound("sound", strip.filepath, channel=1, frame_start=1)

strip.facecast.portrait = str(Path(portrait).resolve())
for frame, opacity in ((first, 0.0), (first + (last - first) // 4, 1.0)):
    strip.facecast_opacity = opacity
    strip.keyframe_insert("facecast_opacity", frame=frame)

# Saved first, so that the frames go beside the .blend, in facecast/.
bpy.ops.wm.save_as_mainfile(filepath=str(output / "shot.blend"))
operators: Any = bpy.ops
operators.facecast.render(strip=strip.name)

if bpy.app.version >= (5, 0):
    scene.render.image_settings.media_type = "VIDEO"
scene.render.image_settings.file_format = "FFMPEG"
video = scene.render.ffmpeg
video.format, video.codec, video.audio_codec, video.constant_rate_factor = "MPEG4", "H264", "AAC", "HIGH"
scene.render.filepath = "//shot.mp4"
bpy.ops.wm.save_mainfile()
bpy.ops.render.render(animation=True)
