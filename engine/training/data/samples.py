"""Training samples. Each depends on the seed and its own number alone, so a run can resume anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ...face.topology import POINTS_68
from ...imaging.geometry import Similarity, cut_out, unit_square
from ...models.rianet.parts import MIRROR
from .cache import StoredClip
from .clips import Clip

People = Sequence[Sequence[StoredClip]]
Batch = dict[str, Tensor]

TEACHER_SIZE = 64


def pick_clip(people: People, random: np.random.Generator) -> StoredClip:
    """Each person is as likely as any other, and so is each of their frames."""
    clips = people[int(random.integers(len(people)))]
    lengths = np.array([len(clip) for clip in clips])
    return clips[random.choice(len(clips), p=lengths / lengths.sum())]


def pick_run(clip: StoredClip, length: int, random: np.random.Generator, step: int = 1) -> list[int]:
    """Consecutive frames, forwards or backwards. A clip that is too short holds its end."""
    start = random.integers(max(1, len(clip) - step * (length - 1)))
    run = np.minimum(start + step * np.arange(length), len(clip) - 1).tolist()
    return run[:: random.choice([1, -1])]


def recolour(frames: np.ndarray, strength: float, random: np.random.Generator) -> np.ndarray:
    """One random grade for all of (T, H, W, 3) uint8."""
    saturation, exposure, gamma = np.exp(strength * random.uniform(-1, 1, 3) * (0.5, 0.3, 0.35))
    gains = exposure * np.exp(strength * random.normal(0, 0.09, (3, 1)))
    curve = (255 * np.linspace(0, 1, 256) ** gamma).round().astype(np.uint8)
    mixing = gains * (saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.transform(cv2.LUT(np.concatenate(frames), curve), mixing).reshape(frames.shape)


def as_images(frames: np.ndarray) -> Tensor:
    """(..., H, W, 3) uint8 to (..., 3, H, W) in 0..1."""
    return torch.from_numpy(frames).movedim(-1, -3) / 255


def as_frames(images: Tensor) -> np.ndarray:
    """(..., 3, H, W) in 0..1 to (..., H, W, 3) uint8."""
    return (255 * images).round().clamp(0, 255).byte().movedim(-3, -1).contiguous().cpu().numpy()


def crop_landmarks(faces: Sequence[np.ndarray], size: int) -> np.ndarray:
    """(T, 68, 2) in -1..1, from the tracker's landmarks in a crop's pixels."""
    return unit_square(size).inverse()(np.array(faces)[:, POINTS_68]).astype(np.float32)


@dataclass
class Pairs(Dataset[Batch]):
    """A source frame, then `length` consecutive driving frames from the same clip.

    `frames` is (1 + length, 3, size, size), `landmarks` (1 + length, 68, 2) if the clips have faces, and
    `teacher` is the last frame's, as `losses.flow_error` takes it.
    """

    people: People
    synthetic: Sequence[StoredClip]
    synthetic_share: float
    length: int
    augmentation: float
    seed: int

    def __getitem__(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        if self.synthetic and random.random() < self.synthetic_share:
            stored, source = pick_clip([self.synthetic], random), 0
        else:
            stored = pick_clip(self.people, random)
            source = int(random.integers(len(stored)))
        return self._augmented(stored.read([source, *pick_run(stored, self.length, random)]), random)

    def _augmented(self, clip: Clip, random: np.random.Generator) -> Batch:
        zoom, turn, x, y = self.augmentation * random.uniform(-1, 1, 4) * (0.27, 0.25, 0.1, 0.1)
        view, size = (
            Similarity(np.exp(complex(zoom - 0.1 * self.augmentation, turn)), complex(x, y)),
            len(clip.frames[0]),
        )
        side = -1 if self.augmentation and random.random() < 0.5 else 1
        frames = np.array(
            [cut_out(frame, unit_square(size) @ view, size)[:, ::side] for frame in clip.frames]
        )
        sample = {"frames": as_images(recolour(frames, self.augmentation, random))}
        if clip.faces:
            landmarks = view.inverse()(crop_landmarks(clip.faces, size)) * (side, 1)
            sample["landmarks"] = torch.tensor(landmarks if side == 1 else landmarks[:, MIRROR]).float()
        teacher = np.zeros((TEACHER_SIZE, TEACHER_SIZE, 4), np.float32)
        if clip.teacher:
            seen = cut_out(clip.teacher[-1], unit_square(TEACHER_SIZE) @ view, TEACHER_SIZE)[:, ::side]
            offsets = Similarity(1 / view.spin)(seen) * (side, 1)
            teacher[:] = np.dstack(
                [cell_centres(TEACHER_SIZE) + offsets, seen[..., 2], np.ones(seen.shape[:2])]
            )
        return sample | {"teacher": torch.from_numpy(teacher).permute(2, 0, 1)}


def cell_centres(size: int) -> np.ndarray:
    """(size, size, 2) in -1..1."""
    places = (2 * np.arange(size) + 1) / size - 1
    return np.dstack(np.meshgrid(places, places))
