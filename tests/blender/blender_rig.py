"""Real Blender for the tests: the built zip in a clean profile of a bpy wheel, and tiny clips to edit."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
import pytest
from facecast.core.setup import installer
from facecast.media.opening import open_footage
from facecast.media.pictures import exr
from PIL import Image, ImageCms
from stage import actor, astronaut, save, scene

ROOT = Path(__file__).parents[2]
INSIDE = Path(__file__).parent / "inside"
VERSIONS = os.environ.get("FACECAST_TEST_BPY", "4.5 5.2").split()
"""Each names an environment `.venvs/bpy-VERSION`."""
WIDTH, HEIGHT, LENGTH = 192, 108, 10
TAKE = 48
FIRST_CLEAR_FRAME = 261
"""From here on, no hand covers the face in the sample clip."""


def bpy_python(version):
    python = installer.interpreter(ROOT / ".venvs" / f"bpy-{version}")
    if not python.exists():
        pytest.skip(f"bpy {version} is not installed: run tools/test.py")
    return python


def cases():
    """`module.function` for each `check_` function under inside/, which only Blender can import."""
    for file in sorted(INSIDE.glob("*.py")):
        functions = [
            node.name for node in ast.parse(file.read_text()).body if isinstance(node, ast.FunctionDef)
        ]
        yield from (f"{file.stem}.{name}" for name in functions if name.startswith("check_"))


class Blender:
    """One bpy process that runs case after case, and is started again if one of them crashes it."""

    def __init__(self, version, extension, clips, folder):
        self.python, self.process, self.log = bpy_python(version), None, folder / "log.txt"
        self.environment = os.environ | {
            "BLENDER_USER_RESOURCES": str(folder / "profile"),
            "FACECAST_PYTHON": sys.executable,
            "STUDIO_ZIP": str(extension),
            "STUDIO_CLIPS": str(clips),
            "STUDIO_SCRATCH": str(folder),
        }

    def run(self, case):
        if self.process is None or self.process.poll() is not None:
            with self.log.open("ab") as log:
                self.process = subprocess.Popen(
                    [self.python, INSIDE / "studio.py"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=self.environment,
                    text=True,
                )
        begun = self.log.stat().st_size
        print(case, file=self.process.stdin, flush=True)
        reply = next((line for line in self.process.stdout if line.startswith("{")), "")  # Past its banner.
        printed = self.log.read_bytes()[begun:].decode(errors="replace")
        if not reply:
            pytest.fail(f"Blender ended with {self.process.wait()}:\n{printed[-3000:]}", pytrace=False)
        outcome = json.loads(reply)
        if "skip" in outcome:
            pytest.skip(outcome["skip"])
        if "failure" in outcome:
            pytest.fail(outcome["failure"], pytrace=False)
        if noise := re.findall(r".*(?:Traceback|\wWarning:).*", printed):
            pytest.fail("\n".join(noise), pytrace=False)

    def close(self):
        if self.process:
            self.process.communicate()


def ffmpeg(*arguments):
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *map(str, arguments)], check=True)


def numbered(frame, number):
    """Four blocks at the left edge spell the frame's number in binary."""
    for bit in range(4):
        frame[8 + 24 * bit : 28 + 24 * bit, 8:28] = 230 if number >> bit & 1 else 25
    return frame


def make_clips(folder, sample_clip, sample_portrait):
    pictures = open_footage(sample_clip).read(range(FIRST_CLEAR_FRAME, FIRST_CLEAR_FRAME + LENGTH))
    small = (cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for picture in pictures)
    frames = [numbered(picture, number) for number, picture in enumerate(small, 1)]
    portrait = Image.open(sample_portrait).crop((100, 0, 356, 256))
    portrait.save(folder / "portrait.png")
    group = Image.new("RGB", (512, 256))
    group.paste(portrait)
    group.paste(portrait.transpose(Image.Transpose.FLIP_LEFT_RIGHT), (256, 0))
    group.save(folder / "group.png")
    (folder / "sample.mp4").symlink_to(sample_clip)

    lab = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same profile under another name, with its red and blue swapped. Blender ignores profiles.
    swapped = lab.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    for name in ("frames", "mixed", "alpha", "exr", "profiled", "pair", "gap", "covered"):
        (folder / name).mkdir()
    for number, frame in enumerate(frames, 1):
        for name in (f"frames/{number}.png", f"mixed/a{number}.png", f"mixed/b{number}.png"):
            Image.fromarray(frame).save(folder / name)
        Image.fromarray(frame).save(folder / f"profiled/{number}.png", icc_profile=swapped)
        alpha = np.broadcast_to(np.linspace(60, 400, WIDTH).clip(0, 255).astype(np.uint8), (HEIGHT, WIDTH))
        Image.fromarray(np.dstack([frame, alpha])).save(folder / f"alpha/{number}.png")
        linear = (frame / np.float32(255)) ** 2.2
        linear[:, 32:56] = 6
        exr.write(folder / f"exr/{number}.exr", linear.astype(np.float16).astype(np.float32), "")
        Image.fromarray(np.hstack([frame[:, :95:-1], frame[:, 96:]])).save(folder / f"pair/{number}.png")
        Image.fromarray(frame * (number < 6)).save(folder / f"gap/{number}.png")
        covered = frame.copy()
        covered[10:100, 96:172] = cv2.blur(frame[10:100, 96:172], (35, 35))
        Image.fromarray(covered if number > 5 else frame).save(folder / f"covered/{number}.png")

    # A second, nearer person comes in on frame 15.
    (folder / "entrance").mkdir()
    for number in range(1, 21):
        placed = [(actor(76), 4, 16), (astronaut(100), 92, 4)][: 1 + (number >= 15)]
        save(folder / f"entrance/{number}.png", scene(*placed, size=(WIDTH, HEIGHT)))

    # The lesser person, and then the lead for twice as long.
    (folder / "reverse").mkdir()
    for number in range(1, 25):
        placed, shade = ((astronaut(90), 96, 8), 200) if number <= 8 else ((actor(100), 4, 4), 40)
        save(folder / f"reverse/{number}.png", scene(placed, size=(WIDTH, HEIGHT), shade=shade))
    ffmpeg(
        "-framerate",
        24,
        "-i",
        folder / "reverse/%d.png",
        "-pix_fmt",
        "yuv420p",
        "-crf",
        12,
        folder / "reverse.mp4",
    )

    def encode(name, *options, rate=24, pixels="yuv420p"):
        source = ["-framerate", rate, "-i", folder / "frames/%d.png"]
        ffmpeg(*source, *options, "-c:v", "libx264", "-crf", 12, "-pix_fmt", pixels, folder / name)

    def tagged(matrix, primaries, transfer, scale="tv"):
        tags = f"colorspace={matrix}:color_primaries={primaries}:color_trc={transfer}:range={scale}"
        return "-vf", f"scale=out_color_matrix={matrix}:out_range={scale},setparams={tags}"

    encode("plain.mp4", "-f", "lavfi", "-i", f"sine=duration={LENGTH / 24}")
    encode("30fps.mp4", rate=30)
    # A take with room to cut in, and a stand-in for it that no result could be mistaken for.
    window = f"trim=start_frame={FIRST_CLEAR_FRAME}:end_frame={FIRST_CLEAR_FRAME + TAKE},setpts=N/24/TB"
    small = ["-an", "-r", 24, "-pix_fmt", "yuv420p", "-crf", 12, "-g", 8]
    ffmpeg("-i", sample_clip, "-vf", f"{window},scale={WIDTH}:{HEIGHT}", *small, folder / "take.mp4")
    ffmpeg("-i", folder / "take.mp4", "-vf", "negate", *small, folder / "negative.mp4")
    encode("60fps.mp4", rate=60)
    encode("ntsc.mp4", rate="24000/1001")
    encode(
        "variable.mp4",
        "-vf",
        "settb=1/600,setpts=25*N+40*gt(N\\,3)-12*eq(N\\,7)",
        "-fps_mode",
        "passthrough",
        "-enc_time_base",
        "1/600",
    )
    late = ["-vf", "settb=1/600,setpts=25*N+eq(N\\,2)", "-fps_mode", "passthrough", "-enc_time_base", "1/600"]
    encode("late.mp4", *late)
    encode("bt709-full.mp4", *tagged("bt709", "bt709", "bt709", "pc"))
    encode("10bit.mp4", *tagged("bt709", "bt709", "bt709"), pixels="yuv420p10le")
    encode("hlg.mp4", *tagged("bt2020nc", "bt2020", "arib-std-b67"), pixels="yuv420p10le")
    for name, turn, angle in (("turned", "transpose=1", 90), ("inverted", "hflip,vflip", 180)):
        encode(f"{name}-untagged.mp4", "-vf", turn)
        ffmpeg(
            "-display_rotation",
            angle,
            "-i",
            folder / f"{name}-untagged.mp4",
            "-c",
            "copy",
            folder / f"{name}.mp4",
        )
