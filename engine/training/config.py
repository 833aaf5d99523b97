"""A training run's settings. docs/training.md describes each."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from ..core.errors import FacecastError
from ..core.spec.parameters import DEVICES
from ..models.keypoint.detector import DetectorConfig
from ..models.keypoint.generator import GeneratorConfig
from ..models.rianet.model import RiaNetConfig
from ..system.nested import updated

_CHOICES = {
    "model": ("ria-net", "fomm", "refiner"),
    "crop": ("face", "none"),
    "device": DEVICES,
    "precision": ("auto", "float32", "bfloat16", "float16"),
    "perceptual_network": ("vgg19", "resnet18"),
}
_PATHS = ("clips", "portraits", "cache", "output", "checkpoint", "perceptual_weights")


@dataclass(frozen=True)
class LossWeights:
    """A loss that weighs 0 is not computed."""

    perceptual: float = 10.0
    reconstruction: float = 10.0
    close_up: float = 0.0
    equivariance: float = 10.0
    mask: float = 0.1
    concentration: float = 0.1
    forecast: float = 1.0
    adversarial: float = 1.0
    sequence: float = 1.0
    flow: float = 10.0
    occlusion: float = 1.0


@dataclass(frozen=True)
class FommConfig:
    detector: DetectorConfig = field(default_factory=DetectorConfig)
    generator: GeneratorConfig = field(default_factory=GeneratorConfig)

    def __post_init__(self) -> None:
        if self.generator.skips or not self.generator.align_corners:
            raise FacecastError("FOMM's generator has skips: false and align_corners: true: leave those out")
        keypoints = self.detector.keypoints
        if keypoints != self.generator.motion.keypoints or self.detector.jacobian_maps not in (
            0,
            1,
            keypoints,
        ):
            raise FacecastError(
                f"The detector has {keypoints} keypoints: give the generator's motion as many, "
                f"and set jacobian_maps to 0, 1 or {keypoints}"
            )


@dataclass(frozen=True)
class TrainingConfig:
    model: str = "ria-net"
    label: str = ""
    checkpoint: str = ""
    output: str = ""

    clips: str = ""
    portraits: str = ""
    cache: str = ""
    crop: str = "face"
    synthetic_clips: int = 0
    synthetic_share: float = 0.5
    augmentation: float = 1.0

    steps: int = 100_000
    batch: int = 8
    rate: float = 2e-4
    estimator_rate: float = 2e-4
    seed: int = 0
    save_every: int = 1000

    device: str = "auto"
    precision: str = "auto"
    workers: int = 0

    perceptual_network: str = "vgg19"
    perceptual_weights: str = ""
    perceptual_size: int = 256
    losses: LossWeights = field(default_factory=LossWeights)

    ria_net: RiaNetConfig = field(default_factory=RiaNetConfig)
    fomm: FommConfig = field(default_factory=FommConfig)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise FacecastError(f"{name} cannot be {getattr(self, name)}: choose {', '.join(choices)}")
        for name, least in {"steps": 1, "batch": 1, "save_every": 1, "perceptual_size": 32}.items():
            if getattr(self, name) < least:
                raise FacecastError(f"{name} is too small: make it at least {least}")
        _check_sizes("ria_net.generator", self.ria_net.generator)
        _check_sizes("fomm.generator", self.fomm.generator)
        if self.crop == "none" and (self.synthetic_clips or self.model == "refiner"):
            raise FacecastError("Synthetic clips and the refiner need faces: set crop to face")


def _check_sizes(name: str, generator: GeneratorConfig) -> None:
    motion = generator.motion
    if not motion.stride or not motion.hourglass.levels:
        raise FacecastError(f"{name}.motion needs a stride and hourglass levels: make each at least 1")
    multiple = math.lcm(motion.stride << motion.hourglass.levels, 1 << generator.encoder.levels)
    if generator.size % multiple:
        raise FacecastError(f"{name}.size must be a multiple of {multiple} for its encoder and hourglass")


def read_config(path: Path, overrides: Sequence[str] = ()) -> TrainingConfig:
    """Paths in the file start from its folder. Overrides are `a.b=value`, with paths from the current one."""
    try:
        config = _located(updated(TrainingConfig(), yaml.safe_load(path.read_bytes())), path.parent)
    except OSError as error:
        raise FacecastError(f"Cannot read {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise FacecastError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    config = _located(updated(config, _nest(overrides)), Path())
    for name in ("clips", "output"):
        if not getattr(config, name):
            raise FacecastError(f"No {name} folder is named: add it to {path}, or pass --set {name}=FOLDER")
    if Path(config.output).is_relative_to(config.clips):
        raise FacecastError("Sample sheets among the clips would be trained on: put output outside clips")
    return config


def _located(config: TrainingConfig, base: Path) -> TrainingConfig:
    given = {name: Path(getattr(config, name)) for name in _PATHS if getattr(config, name)}
    paths: dict[str, Any] = {name: str((base / path.expanduser()).resolve()) for name, path in given.items()}
    return replace(config, **paths)


def _nest(overrides: Sequence[str]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for override in overrides:
        name, equals, text = override.partition("=")
        if not equals:
            raise FacecastError(f"--set {override} has no value: write NAME=VALUE")
        *groups, last = name.split(".")
        group = data
        for key in groups:
            group = group.setdefault(key, {})
        group[last] = text
        if not isinstance(getattr(TrainingConfig, name, None), str):
            with suppress(ValueError):
                group[last] = json.loads(text)
    return data
