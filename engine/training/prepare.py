"""From a run's settings to what it trains, and what on."""

from pathlib import Path

from torch.utils.data import Dataset

from ..core.errors import FacecastError
from ..core.progress import Progress
from .animation.synthesis import synthesise
from .animation.task import AnimationTask
from .config import TrainingConfig
from .data.cache import cut_footage
from .data.clips import find_clips
from .data.samples import Batch, Pairs
from .refiner.flicker import Deflicker, Windows
from .task import Task

REFINER_CLIP_SIZE = 256


def make_task(config: TrainingConfig) -> Task:
    return Deflicker(config) if config.model == "refiner" else AnimationTask(config)


def make_samples(config: TrainingConfig, task: Task, progress: Progress) -> Dataset[Batch]:
    size = task.generator.config.size if isinstance(task, AnimationTask) else REFINER_CLIP_SIZE
    cache = Path(config.cache or Path(config.output, ".cache"))
    people = cut_footage(find_clips(Path(config.clips), "train"), config.crop, size, cache, progress)
    if not people:
        raise FacecastError(f"No face was found in {config.clips}: add clips with faces, or set crop to none")
    if not isinstance(task, AnimationTask):
        return Windows(people, config.augmentation, config.seed)
    synthetic = synthesise(people, config, size, cache, progress) if config.synthetic_clips else []
    return Pairs(people, synthetic, config.synthetic_share, task.length, config.augmentation, config.seed)
