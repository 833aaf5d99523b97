"""A strip or a mask in a .blend, as a background Blender renders it.

The add-on writes the .blend and, beside it, a .json recipe. It names the command that starts Blender in
`FACECAST_BLENDER`, and `host/strips/lone_strip.py` is the other end of the conversation.
"""

import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core.errors import FacecastError
from ..core.files import retried
from .fingerprints import fingerprint_files
from .footage import Footage
from .pictures.stills import read_frame

MARKER = "facecast frame "
Opener = Callable[[Path], Footage]


def open_blend(path: Path, open_footage: Opener) -> Footage:
    """`open_footage` opens the files that the strip shows."""
    if not path.with_suffix(".json").is_file() or "FACECAST_BLENDER" not in os.environ:
        raise FacecastError(
            f"Only Blender can read {path}: render the strip there, or with `blender -c facecast`"
        )
    recipe = json.loads(path.with_suffix(".json").read_text())
    strip = RenderedStrip(path, recipe, open_footage)
    return Holdout(strip, recipe["plate"], open_footage) if "plate" in recipe else strip


class RenderedStrip(Footage):
    """uint8 sRGB, or scene-linear floats where 8 bits would lose something."""

    def __init__(self, path: Path, recipe: dict[str, Any], open_footage: Opener) -> None:
        self.count, self.fps = recipe["count"], Fraction(recipe["fps"])
        media = [[Path(file) for file in files] for files in recipe["media"]]
        files = [file for group in media for file in group]
        if missing := next((file for file in files if not file.is_file()), None):
            raise FacecastError(f"{missing} is missing: restore it, or use Blender's Find Missing Files")
        self.fingerprint = hashlib.sha256((recipe["digest"] + fingerprint_files(files)).encode()).hexdigest()
        samples = [sample for group in media if (sample := _first_frame(group[0], open_footage)) is not None]
        # Blender learns an image's size only when it first shows it.
        size = recipe["size"] if all(recipe["size"]) or not samples else samples[0].shape[1::-1]
        self.width, self.height = size
        self._first = recipe["first"]
        self._request = {
            **{key: recipe[key] for key in ("scene", "kind", "name", "space", "scripts")},
            "blend": str(path),
            "size": size,
            "deep": recipe["deep"] or any(sample.dtype != np.uint8 for sample in samples),
            "alpha": recipe["alpha"] or any(sample.shape[2] == 4 for sample in samples),
            "marker": MARKER,
        }

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        self.check_frames(frames)
        for image in self._render(frames) if frames else ():
            yield image if longest_side is None else self.for_analysis(image, longest_side)

    def _render(self, frames: range) -> Iterator[np.ndarray]:
        timeline = [frames.start + self._first - 1, frames.stop + self._first - 1, frames.step]
        command = json.loads(os.environ["FACECAST_BLENDER"])
        with (
            tempfile.TemporaryDirectory(prefix="facecast-", ignore_cleanup_errors=True) as scratch,
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                env=os.environ | {"TMPDIR": scratch, "TEMP": scratch},  # It is killed, and cannot tidy up.
            ) as blender,
        ):
            assert blender.stdin and blender.stdout
            request = {**self._request, "frames": timeline, "pattern": str(Path(scratch, "#"))}
            lines = (line.decode(errors="replace").strip() for line in blender.stdout)
            try:
                message = json.dumps(request).encode()
                blender.stdin.write(message + b"\n")
                for _ in frames:
                    file = _next_file(lines)
                    with suppress(OSError):  # If it has ended, the next frame says why.
                        blender.stdin.write(b"\n")
                    image = read_frame(file)
                    retried(file.unlink)
                    yield image
            finally:
                blender.kill()


def _first_frame(path: Path, open_footage: Opener) -> np.ndarray | None:
    """None for the odd format that Blender reads and the engine does not."""
    with suppress(FacecastError):
        return next(open_footage(path).read(range(1, 2)))
    return None


def _next_file(lines: Iterator[str]) -> Path:
    cause = "no message"
    for line in lines:
        if line.startswith(MARKER):
            return Path(json.loads(line.removeprefix(MARKER)))
        cause = line if "Error" in line else cause
    raise FacecastError(f"Blender could not render the strip ({cause}): check that it shows in the preview")


class Holdout(Footage):
    """A picture in the scene's frame, carried back through the plate's transform into its pixels."""

    def __init__(self, picture: RenderedStrip, plate: dict[str, Any], open_footage: Opener) -> None:
        self._picture, self._plate = picture, plate
        footage = open_footage(Path(plate["path"]))
        self.width, self.height, self.fps = footage.width, footage.height, footage.fps
        self.count, self.fingerprint = picture.count, picture.fingerprint

    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        picture = self._picture
        images = picture.read(frames, max(picture.width, picture.height))
        for number, image in zip(frames, images, strict=True):
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            matte = cv2.warpAffine(image, self._to_frame(number), (self.width, self.height), flags=flags)
            yield matte if longest_side is None else self.for_analysis(matte, longest_side)

    def _to_frame(self, number: int) -> np.ndarray:
        """The 2x3 matrix from the plate's pixels to the scene's, both with y down."""
        placements = self._plate["values"]
        x, y, scale_x, scale_y, angle, flip_x, flip_y = placements[max(0, number - self._plate["from"])]
        plate, frame = (
            np.array([self.width, self.height]),
            np.array([self._picture.width, self._picture.height]),
        )
        # Blender works from each picture's centre with y up, and flips the frame after placing the plate.
        up = np.diag([1, -1])
        flip = np.diag([-1 if flip_x else 1, -1 if flip_y else 1])
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * [
            scale_x,
            scale_y,
        ]
        pivot = (np.array(self._plate["origin"]) - 0.5) * plate
        linear = up @ flip @ turn @ up
        centre = up @ flip @ (np.array([x, y]) + pivot - turn @ pivot)
        return np.column_stack([linear, (frame - 1) / 2 + centre - linear @ (plate - 1) / 2])
