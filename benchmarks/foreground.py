"""How well objects in front of a face survive, and how much of an uncovered face is held out.

python benchmarks/foreground.py PORTRAIT CLIP...
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from facecast.core.spec.job import Face, Job
from facecast.face.pose import face_crop
from facecast.imaging.geometry import cut_out
from facecast.media.opening import open_footage
from facecast.output.frame import RenderedFrame
from facecast.render.shot import Shot
from facecast.tracking.detectors.faces import find_faces

FRAMES = 24
SIDE = 320
"""The face is about 160 px wide in these."""
TOLERANCE = 4
"""Levels by which a pixel may change and still count as surviving."""


def objects() -> dict[str, np.ndarray]:
    """(120, 44, 3) bars, which reach up over the mouth and the nose."""
    checks = np.indices((120, 44)).astype(int) // 8
    colours = {
        "black": (25, 25, 28),
        "grey": (128, 128, 128),
        "white": (235, 235, 230),
        "blue": (30, 70, 200),
    }
    bars = {name: np.full((120, 44, 3), colour, np.uint8) for name, colour in colours.items()}
    return bars | {
        "checked": np.where(checks.sum(0)[..., None] % 2, (200, 60, 40), (240, 220, 90)).astype(np.uint8)
    }


def render(portrait: Path, plates: list[np.ndarray]) -> list[RenderedFrame]:
    with tempfile.TemporaryDirectory() as scratch:
        for number, plate in enumerate(plates, 1):
            cv2.imwrite(f"{scratch}/{number:03}.png", plate[..., ::-1])
        shot = Shot(Job(Path(scratch), Path(scratch, "out"), (Face(portrait),)))
        return list(shot.render(shot.frames[8:16:3]))


def matte(frame: RenderedFrame, name: str) -> np.ndarray:
    whole = np.zeros(frame.composite.shape[:2], bool)
    whole[frame.box] = frame.mattes[name] > 127
    return whole


def survival(portrait: Path, plates: list[np.ndarray], bar: np.ndarray, speed: int) -> float:
    """The share of the bar's pixels inside the hull that come through."""
    covered, places = [plate.copy() for plate in plates], []
    for index, plate in enumerate(covered):
        left = SIDE // 2 - 10 + speed * (index - FRAMES // 2)
        places.append(np.s_[150:270, left : left + bar.shape[1]])
        plate[places[-1]] = bar
    kept = [
        (cv2.absdiff(frame.composite[place], bar).max(2) <= TOLERANCE)[matte(frame, "hull")[place]]
        for frame in render(portrait, covered)
        for place in [places[frame.number - 1]]
    ]
    return float(np.concatenate(kept).mean())


def main(portrait: Path, *clips: Path) -> None:
    cases = [(name, speed) for speed in (10, 0) for name in objects()]
    print(
        "clip", "held out", *(f"{name} {'moving' if speed else 'still'}" for name, speed in cases), sep=" | "
    )
    rows = []
    for clip in clips:
        pictures = list(open_footage(clip).read(range(1, FRAMES + 1), 1280))
        crop = face_crop(find_faces(pictures[FRAMES // 2])[0], 2.0)
        plates = [cut_out(picture, crop, SIDE) for picture in pictures]
        held_out = np.mean(
            [1 - matte(frame, "occlusion")[matte(frame, "hull")].mean() for frame in render(portrait, plates)]
        )
        rows.append(
            [held_out, *(survival(portrait, plates, objects()[name], speed) for name, speed in cases)]
        )
        print(clip.stem, *(f"{share:.1%}" for share in rows[-1]), sep=" | ", flush=True)
    print("mean", *(f"{share:.1%}" for share in np.mean(rows, 0)), sep=" | ")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
