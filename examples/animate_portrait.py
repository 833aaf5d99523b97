"""Make a portrait smile and blink from keyframes, and leave portrait.blend and portrait.mp4 in a folder.

    blender --background --python-exit-code 1 --python animate_portrait.py -- PORTRAIT FOLDER [LENGTH]

The Facecast extension must be enabled and set up. The `hasattr` and version tests span Blender 4.2 to 5.x.
"""

import sys
from pathlib import Path
from typing import Any

import bpy

KEYS: dict[str, dict[int, float]] = {
    "smile": {12: -0.7, 26: 0.3},
    "jaw": {12: -0.5, 26: 0},
    "blink": {6: 0, 8: 1, 12: 0, 44: 0, 46: 1, 50: 0},
    "gaze_x": {28: 0, 31: 0.5, 44: 0.5, 47: 0},
    "yaw": {28: 0, 42: 8, 60: 0},
}

portrait, folder, *length = sys.argv[sys.argv.index("--") + 1 :]
output = Path(folder).resolve()
output.mkdir(parents=True, exist_ok=True)

bpy.ops.wm.read_homefile(app_template="Video_Editing")
scene: Any = bpy.context.scene
scene.frame_end = int(length[0]) if length else 60
image: Any = bpy.data.images.load(str(Path(portrait).resolve()))
scene.render.resolution_x, scene.render.resolution_y = (side // 2 * 2 for side in image.size)
editor = scene.sequence_editor_create()
strips = editor.strips if hasattr(editor, "strips") else editor.sequences
strip = editor.active_strip = strips.new_image("portrait", str(Path(portrait).resolve()), 1, 1)
setattr(strip, "right_handle" if hasattr(strip, "right_handle") else "frame_final_end", scene.frame_end + 1)

strip.facecast.mode = "animate"  # A still with no other portrait animates its own face.
for control, keys in KEYS.items():
    for frame, value in keys.items():
        setattr(strip, f"facecast_{control}", value)
        strip.keyframe_insert(f"facecast_{control}", frame=frame)

bpy.ops.wm.save_as_mainfile(filepath=str(output / "portrait.blend"))
operators: Any = bpy.ops
operators.facecast.render(strip=strip.name)

scene.render.filepath = "//portrait.mp4"  # The Video Editing template is set up for an MP4.
bpy.ops.wm.save_mainfile()
bpy.ops.render.render(animation=True)
