"""Finding a folder's clips, and cutting steady windows around the faces in them."""

import glob
import mimetypes
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from ...core.errors import FacecastError
from ...face.pose import face_crop, head_pose
from ...imaging.geometry import Similarity, cut_out, unit_square
from ...media.footage import Footage
from ...media.pictures.stills import SUFFIXES
from ...tracking.cuts import CutDetector
from ...tracking.follow import Frame, follow_faces

FACE_WIDTHS = 2.2
"""The side of a window, in widths of its face."""
SMALLEST_FACE = 32
SHORTEST, LONGEST = 5, 1024
READING_SIDE = 1920
VIDEO_SUFFIXES = {".gif", ".m2ts", ".m4v", ".mkv", ".mts", ".mxf", ".ts"}
"""The suffixes of video that Python does not know on every system."""


@dataclass
class Clip:
    """Consecutive frames in a window that does not move, as in VoxCeleb."""

    frames: list[np.ndarray] = field(default_factory=list)
    """(size, size, 3) uint8"""
    faces: list[np.ndarray] = field(default_factory=list)
    """Each frame's (478, 3) landmarks in those pixels; empty where no face was sought or found."""
    teacher: list[np.ndarray] = field(default_factory=list)
    """For a synthetic clip, (h, w, 3): each place's offset to the first frame, and 1 where that shows it."""


class Window:
    """A square around a face, kept inside the picture, and the clip that is cut from it."""

    def __init__(self, image: np.ndarray, face: np.ndarray, size: int) -> None:
        self._start, self._size = face_crop(face, FACE_WIDTHS), size
        extent = np.array(image.shape[1::-1])
        half = min(self._start.scale, extent.min() / 2)
        centre = np.clip([self._start.shift.real, self._start.shift.imag], half, extent - half)
        self._square = Similarity(half, complex(*centre))
        self.clip = Clip()
        self.add(image, face)

    def holds(self, face: np.ndarray | None) -> bool:
        """Whether the face is still near where it began."""
        if face is None:
            return False
        drift = self._start.inverse() @ face_crop(face, FACE_WIDTHS)
        return abs(drift.shift) < 0.55 and 0.7 < drift.scale < 1.4

    def same_light(self, image: np.ndarray) -> bool:
        """No warp can follow a change of exposure, so learning across one would only teach blur."""
        now, first = cut_out(image, self._square, 32).mean(), self.clip.frames[0].mean()
        return 0.9 < (now + 10) / (first + 10) < 1.1

    def add(self, image: np.ndarray, face: np.ndarray) -> None:
        to_crop = unit_square(self._size) @ self._square.inverse()
        self.clip.frames.append(cut_out(image, self._square, self._size))
        self.clip.faces.append(to_crop.in_space(face).astype(np.float32))


def find_clips(folder: Path, split: str) -> list[Path]:
    """The videos and folders of frames at any depth, under `split` if the folder has one."""
    if not folder.is_dir():
        raise FacecastError(f"There is no folder of clips at {folder}: check the path")
    root = folder / split if (folder / split).is_dir() else folder
    files = visible_files(root)
    videos = [path for path in files if _is_video(path)]
    # Stills beside videos are posters, not frames.
    sequences = {path.parent for path in files if path.suffix.lower() in SUFFIXES} - {
        v.parent for v in videos
    }
    if not videos and not sequences:
        raise FacecastError(f"{root} holds no clips: put videos, or folders of numbered frames, in it")
    return sorted([*videos, *sequences])


def visible_files(folder: Path) -> list[Path]:
    """The files at any depth, through links too, that are not hidden or in a hidden folder."""
    names = glob.glob("**", root_dir=folder, recursive=True)  # noqa: PTH207 (`Path.glob` lists hidden ones)
    return sorted(folder / name for name in names if not (folder / name).is_dir())


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES or (mimetypes.guess_type(path)[0] or "").startswith("video/")


def whole_frames(footage: Footage, size: int) -> Iterator[Clip]:
    """The footage stretched to a square, as the published data sets are, with no landmarks."""
    frames = (cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA) for image in read_frames(footage))
    while part := list(islice(frames, LONGEST)):
        yield Clip(part)


def face_clips(footage: Footage, size: int) -> Iterator[Clip]:
    """A clip for each stretch in which a face stays near where it began, in much the same light."""
    growing: dict[int, Window] = {}
    for frame in followed(read_frames(footage), *footage.reduced_size(READING_SIDE)):
        for run, window in list(growing.items()):
            goes_on = window.holds(frame.faces.get(run)) and window.same_light(frame.image)
            if not goes_on or len(window.clip.frames) == LONGEST:
                del growing[run]
                if len(window.clip.frames) >= SHORTEST:
                    yield window.clip
        for run, face in frame.faces.items():
            if run in growing:
                growing[run].add(frame.image, face)
            elif face_width(face) >= SMALLEST_FACE:
                growing[run] = Window(frame.image, face, size)
    yield from (window.clip for window in growing.values() if len(window.clip.frames) >= SHORTEST)


def face_width(face: np.ndarray) -> float:
    return head_pose(face).scale


def followed(images: Iterable[np.ndarray], width: int, height: int) -> Iterator[Frame]:
    cuts = CutDetector()
    frames = (Frame(number, image, cuts.starts_scene(image)) for number, image in enumerate(images, 1))
    return follow_faces(frames, width, height)


def read_frames(footage: Footage, limit: int | None = None) -> Iterator[np.ndarray]:
    return footage.read(range(1, footage.count + 1)[:limit], READING_SIDE)
