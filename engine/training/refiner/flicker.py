"""Teaching the refiner to undo flicker that we add to real faces."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import Dataset

from ...compositing.stages.refiner import RADIUS, SIZE, Refiner, load_refiner
from ...face.pose import face_crop
from ...imaging.geometry import cut_out
from ..config import TrainingConfig
from ..data.clips import Clip
from ..data.samples import Batch, People, as_images, pick_clip, pick_run, recolour
from ..task import Outcome, Task

FACE_WIDTHS = 1.4


def aligned(clip: Clip, size: int, widths: float = FACE_WIDTHS) -> np.ndarray:
    """(T, size, size, 3): the clip's face, held level and still."""
    pairs = zip(clip.frames, clip.faces, strict=True)
    return np.array([cut_out(frame, face_crop(face, widths), size) for frame, face in pairs])


def add_flicker(faces: Tensor, strength: float, random: np.random.Generator) -> Tensor:
    """Give each of (T, 3, H, W) its own exposure, of deviation `strength`, tint, lift and patchy light."""

    def noise(channels: int, cells: int) -> Tensor:
        values = torch.tensor(random.normal(0, strength, (len(faces), channels, cells, cells))).float()
        return F.interpolate(values, faces.shape[-2:], mode="bicubic", align_corners=True)

    gain = 1 + noise(1, 1) + 0.3 * noise(3, 1) + 0.5 * noise(1, int(random.integers(2, 6)))
    return (faces * gain + 0.1 * noise(1, 1)).clamp(0, 1)


@dataclass
class Windows(Dataset[Batch]):
    """Consecutive aligned faces, `clean` and `flickering`."""

    people: People
    augmentation: float
    seed: int

    def __getitem__(self, number: int) -> Batch:
        random = np.random.default_rng([self.seed, number])
        stored = pick_clip(self.people, random)
        # Skipping frames makes mouths faster, and so harder to leave alone.
        clip = stored.read(pick_run(stored, 2 * RADIUS + 1, random, step=int(random.integers(1, 4))))
        widths = FACE_WIDTHS * np.exp(self.augmentation * random.uniform(-0.25, 0.25))
        clean = as_images(recolour(aligned(clip, SIZE, widths), self.augmentation, random))
        return {"clean": clean, "flickering": add_flicker(clean, 0.05 * random.random() ** 2, random)}


class Deflicker(Task):
    def __init__(self, config: TrainingConfig) -> None:
        super().__init__()
        self.refiner = (
            load_refiner(torch.device("cpu"), Path(config.checkpoint)) if config.checkpoint else Refiner()
        )
        self.networks = nn.ModuleDict({"refiner": self.refiner.requires_grad_(True)})
        self.weights = replace(config.losses, adversarial=0.0, sequence=0.0)
        self.description = {"label": config.label or "Refiner"}

    def forward(self, batch: Batch) -> Outcome:
        # Most windows are whole; the rest lose frames, as at the ends of a shot.
        before, after = torch.randint(3 * RADIUS + 2, (2,)).clamp(max=RADIUS).tolist()
        windows = batch["flickering"][:, RADIUS - before : RADIUS + 1 + (after if before else RADIUS)]
        noisy, real = batch["flickering"][:, RADIUS], batch["clean"][:, RADIUS]
        residual = self.refiner.residuals(windows, before)
        loss = self.weights.reconstruction * F.l1_loss(noisy + residual, real)
        views = [noisy, 0.5 + 5 * residual]
        return Outcome({"reconstruction": loss}, (noisy + residual)[:, None], real[:, None], views)
