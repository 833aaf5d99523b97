"""One interface to everything that can drive a shot."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from fractions import Fraction

import cv2
import numpy as np

from ..core.errors import FacecastError
from .colour import SRGB, Colour, over_black, to_integers, to_srgb

DEFAULT_FPS = Fraction(24)


class Footage(ABC):
    """Upright frames at a constant rate, counted from 1."""

    width: int
    height: int
    count: int
    fingerprint: str
    """Follows the content, whatever its path or machine."""
    fps: Fraction = DEFAULT_FPS
    timed: bool = False
    """Whether `fps` is the footage's own. A folder of frames has none."""
    has_audio: bool = False
    pixel_aspect: Fraction = Fraction(1)
    """A pixel's width over its height. Frames keep their stored size, as they do in Blender."""
    colour: Colour = SRGB
    profile: bytes | None = None
    """The ICC profile of frames that have one. Their values are left as they are stored."""
    chromaticities: tuple[float, ...] | None = None
    """The primaries and the white of EXR frames that state them."""
    notes: tuple[str, ...] = ()
    """What is odd about the footage, for the user to hear at once."""
    extension: tuple[str, ...] = ()
    """How moving footage goes on past its end, if it does. With the fingerprint, it names the pictures."""

    @property
    def is_still(self) -> bool:
        """Whether every frame is the one picture."""
        return self.count == 1

    @abstractmethod
    def read(self, frames: range, longest_side: int | None = None) -> Iterator[np.ndarray]:
        """Writable C-contiguous (H, W, 3 or 4) arrays.

        They are uint8 or uint16 in `colour` with straight alpha, or scene-linear float32 with premultiplied
        alpha. With `longest_side` they are for analysis: uint8 RGB that looks like sRGB, at `reduced_size`.
        """

    def reduced_size(self, longest_side: int) -> tuple[int, int]:
        scale = min(1, longest_side / max(self.width, self.height))
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))

    def for_analysis(self, image: np.ndarray, longest_side: int) -> np.ndarray:
        """One of the frames as `read` gives it with `longest_side`."""
        if image.shape[1::-1] != (size := self.reduced_size(longest_side)):
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        if self.colour != SRGB or self.chromaticities:
            image = to_srgb(image, self.colour, np.uint8, self.chromaticities)
        return over_black(to_integers(image, np.uint8))

    def file_name(self, frame: int) -> str | None:
        """The name of the file that holds this frame and no other, if there is one."""
        return None

    def check_frames(self, frames: range) -> None:
        if frames and not 1 <= frames[0] <= frames[-1] <= self.count:
            raise FacecastError(
                f"Frames {frames[0]}-{frames[-1]} are not all in the footage: choose within 1-{self.count}"
            )


class Derived(Footage):
    """Other footage, read in another way. It starts with all of that one's facts."""

    def __init__(self, stored: Footage) -> None:
        self.stored = stored
        vars(self).update({name: getattr(stored, name) for name in Footage.__annotations__})

    @property
    def is_still(self) -> bool:
        return self.stored.is_still
