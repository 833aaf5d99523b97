"""The multi-scale perceptual loss (eq. 12), on ImageNet networks from the Hugging Face hub."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ...core.errors import FacecastError
from ...models.rianet.hrnet import BasicBlock

SMALLEST_SCALE = 32


class Vgg19(nn.Module):
    """Gives the first activation at each of its five sizes."""

    repository = "timm/vgg19.tv_in1k"

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential()
        self.taps, inputs = [], 3
        for width, count in ((64, 2), (128, 2), (256, 4), (512, 4), (512, 1)):
            self.taps.append(len(self.features) + 1)
            for _ in range(count):
                self.features.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()])
                inputs = width
            self.features.append(nn.MaxPool2d(2))

    def forward(self, x: Tensor) -> list[Tensor]:
        found = []
        for index in range(self.taps[-1] + 1):
            x = self.features[index](x)
            if index in self.taps:
                found.append(x)
        return found


class ResNet18(nn.Module):
    """The stem and first block alone: light enough for a CPU."""

    repository = "timm/resnet18.a1_in1k"

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(BasicBlock(64))

    def forward(self, x: Tensor) -> list[Tensor]:
        stem = self.bn1(self.conv1(x)).relu()
        return [stem, self.layer1(F.max_pool2d(stem, 3, stride=2, padding=1))]


NETWORKS: dict[str, type[Vgg19 | ResNet18]] = {"vgg19": Vgg19, "resnet18": ResNet18}


class PerceptualLoss(nn.Module):
    """Compares images at `size`, and at each half of it down to `SMALLEST_SCALE`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, weights: Path | None, size: int) -> None:
        super().__init__()
        self.size = size
        self.network = NETWORKS[name]()
        path = weights or _download(self.network.repository)
        try:
            state = load_file(path)
            self.network.load_state_dict({key: state[key] for key in self.network.state_dict()})
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            remedy = f"use model.safetensors from huggingface.co/{self.network.repository}"
            raise FacecastError(f"Cannot read {name} weights from {path}: {remedy}") from error
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406])[:, None, None])
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225])[:, None, None])
        self.eval().requires_grad_(False)

    def forward(self, made: Tensor, real: Tensor) -> Tensor:
        differences, size = [], min(self.size, real.shape[-1])
        while size >= SMALLEST_SCALE:
            made, real = (F.adaptive_avg_pool2d(images, size) for images in (made, real))
            features = (self.network((images - self.mean) / self.deviation) for images in (made, real))
            differences += [(a - b).abs().mean().float() for a, b in zip(*features, strict=True)]
            size //= 2
        return torch.stack(differences).sum()


def _download(repository: str) -> Path:
    remedy = f"set perceptual_weights to a copy of model.safetensors from huggingface.co/{repository}"
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise FacecastError(f"The hub's client is missing: install facecast[train], or {remedy}") from error
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise FacecastError(f"Could not download {repository}: {remedy}") from error
