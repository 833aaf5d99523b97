"""From a checkpoint file to a model that can be trained, or a network that is ready to run."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ...core.errors import FacecastError
from ...system import store
from ...system.assets import sha256
from ..acceleration.checking import checked_runtime
from ..keypoint.detector import Detector
from ..keypoint.generator import Generator
from ..keypoint.network import Network
from ..rianet import SHIPPED
from .sizes import detector_config, generator_config, read_upstream_config
from .weights import Weights, read_weights


class Fomm(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        config = weights.config
        detector, generator = weights.parts["kp_detector"], weights.parts["generator"]
        size = {"size": config["size"]} if "size" in config else {}
        self.label = config.get("label", f"FOMM ({name})")
        with torch.device("meta"):
            self.kp_detector = Detector(detector_config(detector, **config.get("detector", {})))
            self.generator = Generator(generator_config(generator, config.get("motion"), **size))
        self.kp_detector.face_height = float(config.get("face_height", Detector.face_height))
        self.kp_detector.load_state_dict(detector, assign=True)
        self.generator.load_state_dict(generator, assign=True)


def checkpoint_path(model: str, checkpoint: Path | None) -> Path:
    """The file that `model` runs on."""
    if checkpoint is None and model == "ria-net":
        return SHIPPED
    return checkpoint or store.default_checkpoint(model)


def open_model(path: Path, config: Path | None = None) -> tuple[str, Any]:
    """The name of the model in a file, and that model: a module with `kp_detector`, `generator` and `label`.

    `config` is the authors' YAML; by default, the one named like a checkpoint that holds no configuration.
    """
    weights = read_weights(path)
    if config or (not weights.config and store.config_beside(path).is_file()):
        weights = weights._replace(
            config=read_upstream_config(config or store.config_beside(path)) | weights.config
        )
    try:
        if "kp.weight" in weights.parts["kp_detector"]:
            return "fomm", Fomm(weights, path.name)
        from ..rianet.load import build

        return "ria-net", build(weights)
    except (LookupError, RuntimeError, TypeError, ValueError) as error:
        raise FacecastError(
            f"{path} holds an unknown kind of network: choose a FOMM, MoTrans or RIA-Net checkpoint"
        ) from error


def load_model(model: str, checkpoint: Path | None) -> Any:
    """The plain, trainable model, which must be of the kind named."""
    path = checkpoint_path(model, checkpoint)
    kind, loaded = open_model(path)
    if kind != model:
        raise FacecastError(f"{path} holds weights for {kind}, not {model}: choose the model {kind}")
    return loaded


def load_network(model: str, checkpoint: Path | None, device: torch.device) -> Network:
    path = checkpoint_path(model, checkpoint)
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(_digest, path)
        loaded = load_model(model, path)
        return checked_runtime(loaded, digest.result(), device)


def _digest(path: Path) -> str:
    """The file's sha256. A YAML beside it changes the pictures, and so the digest."""
    config = store.config_beside(path)
    if not config.is_file():
        return sha256(path)
    return hashlib.sha256(f"{sha256(path)} {sha256(config)}".encode()).hexdigest()
