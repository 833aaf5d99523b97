"""A portrait, read and with its face found."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ..core.errors import FacecastError
from ..core.spec.parameters import AUTO
from ..face import atlas
from ..face.head import head_vertices
from ..face.pose import head_pose, silhouetted
from ..imaging.grid import Box, Grid
from ..imaging.pixels import as_floats, fill_in
from ..imaging.raster import box_around
from ..media.pictures.png import PLAIN, ColourTags
from ..media.pictures.stills import read_picture
from .detectors.faces import find_faces

HEAD_AND_SHOULDERS = 1.5
"""In face widths beyond the landmarks."""
_found: dict[object, list[np.ndarray]] = {}
"""The faces in each picture so far. The search is slow, and an edit uses one portrait for many shots."""


@dataclass(eq=False)
class Portrait:
    path: Path
    pixels: np.ndarray
    """(H, W, 3 or 4) as read."""
    face: int = AUTO
    tags: ColourTags = PLAIN
    frame: int = 1
    """Which, if the file is a clip."""

    @classmethod
    def read(cls, path: Path, face: int = AUTO, keep_gamut: bool = False) -> Portrait:
        """In sRGB. With `keep_gamut`, a wide one keeps its values, so that it cuts against its animation."""
        picture = read_picture(path)
        is_describable = picture.pixels.dtype.kind == "u" and not (picture.gamma or picture.chromaticities)
        if keep_gamut and is_describable and not picture.colour.is_hdr:
            return cls(path, picture.pixels, face, ColourTags(picture.colour, picture.profile))
        return cls(path, picture.in_srgb(), face)

    def with_pixels(self, pixels: np.ndarray) -> Portrait:
        """The same faces in the same places, in other colours."""
        changed = replace(self, pixels=pixels)
        changed.faces = self.faces
        return changed

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def alpha(self) -> np.ndarray | None:
        """(H, W) float32 in 0..1, or None for an opaque portrait."""
        top = np.iinfo(self.pixels.dtype).max
        if self.pixels.shape[2] == 3 or self.pixels[..., 3].min() == top:
            return None
        return as_floats(self.pixels[..., 3])

    @cached_property
    def colours(self) -> np.ndarray:
        """(H, W, 3) at the file's depth. Whatever lay under zero alpha is gone."""
        colours = np.ascontiguousarray(self.pixels[..., :3])
        if self.alpha is None:
            return colours
        filled = fill_in(colours.astype(np.float32), self.alpha).round().astype(colours.dtype)
        return np.where(self.alpha[..., None] > 0, colours, filled)

    @property
    def canvas(self) -> np.ndarray:
        """`colours`, with the alpha channel if the file has one."""
        return np.dstack([self.colours, self.pixels[..., 3:]])

    @cached_property
    def rgb(self) -> np.ndarray:
        """`colours` in 8 bits."""
        return (
            self.colours
            if self.colours.dtype == np.uint8
            else cv2.convertScaleAbs(self.colours, alpha=1 / 257)
        )

    @cached_property
    def faces(self) -> list[np.ndarray]:
        key = self.size, hashlib.sha256(self.rgb.data).digest()
        if key not in _found:
            _found[key] = find_faces(self.rgb)
        return _found[key]

    @cached_property
    def landmarks(self) -> np.ndarray:
        """(478, 3), of the chosen face."""
        return self.face_landmarks(self.face)

    @cached_property
    def tracked(self) -> np.ndarray:
        """The same, with the far side where it truly is, behind the cheek."""
        return self._tracked(self.face).astype(np.float64)

    def face_landmarks(self, face: int) -> np.ndarray:
        return silhouetted(self._tracked(face))

    def around(self, face: int) -> Portrait:
        """One face's head and shoulders, alone."""
        landmarks = self._tracked(face)
        box = box_around(landmarks, HEAD_AND_SHOULDERS * head_pose(landmarks).scale, *self.size) or self.whole
        part = replace(self, pixels=self.pixels[box].copy(), face=AUTO)
        part.faces = [Grid.over(box).place(landmarks)]
        return part

    def _tracked(self, face: int) -> np.ndarray:
        if not self.faces:
            raise FacecastError(
                f"No face found in the portrait {self.path}: choose a picture that shows one clearly"
            )
        if face > len(self.faces):
            raise FacecastError(
                f"The portrait {self.path} has {len(self.faces)} face(s): choose a lower portrait_face"
            )
        if face == AUTO:
            return max(self.faces, key=lambda landmarks: head_pose(landmarks).scale)
        return self.faces[face - 1]

    @cached_property
    def fine_atlas(self) -> np.ndarray:
        """float32 RGB in 0..1."""
        return as_floats(atlas.unwrap(self.colours, self.landmarks, atlas.FINE_SIZE))

    @property
    def face_width(self) -> float:
        return head_pose(self.tracked).scale

    @property
    def whole(self) -> Box:
        return slice(0, self.size[1]), slice(0, self.size[0])

    @property
    def head_box(self) -> Box:
        """The rows and columns of the 3D head, collar and all."""
        return box_around(head_vertices(self.tracked), 2, *self.size) or self.whole

    @property
    def face_box(self) -> Box:
        """The rows and columns of the face, with a margin."""
        return box_around(self.landmarks, 0.3 * self.face_width, *self.size) or self.whole
