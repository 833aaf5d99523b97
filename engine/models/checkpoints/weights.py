"""Checkpoint files: the authors' `.pth.tar`, read as tensors only, and our own safetensors."""

import json
import pickle
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ...core.errors import FacecastError
from ...core.files import replacing
from .legacy import read_legacy

State = dict[str, Tensor]

NETWORKS = ("kp_detector", "generator")
PICKLE, ZIP = b"\x80", b"PK"
"""What PyTorch's old format and its new one start with."""


class Weights(NamedTuple):
    parts: dict[str, State]
    """Each network's tensors, on the CPU and in float32."""
    config: dict[str, Any]
    """What the tensors do not say."""


def read_weights(path: Path) -> Weights:
    """Raises `FacecastError` unless the file holds a keypoint estimator and a generator."""
    head = _head(path)
    try:
        parts, config = _read_safetensors(path) if _is_safetensors(head) else (_read_pickle(path, head), {})
    # A damaged pickle can raise nearly anything.
    except Exception as error:
        raise FacecastError(f"{path} {_diagnosis(head, error)}") from error
    if not all(name in parts for name in NETWORKS):
        raise FacecastError(
            f"{path} holds no keypoint detector and generator: choose a FOMM or RIA-Net checkpoint"
        )
    return Weights({name: _canonical(state) for name, state in parts.items()}, config)


def write_weights(
    path: Path,
    modules: Mapping[str, nn.Module],
    config: Mapping[str, Any],
    dtype: torch.dtype = torch.float32,
) -> None:
    """Save as safetensors. An interrupted write leaves any earlier file as it was."""
    tensors = {
        f"{part}.{key}": (value.to(dtype) if value.is_floating_point() else value).cpu().contiguous()
        for part, module in modules.items()
        for key, value in module.state_dict().items()
    }
    with replacing(path) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, {"config": json.dumps(config)}))


def _head(path: Path) -> bytes:
    if path.is_dir():
        raise FacecastError(f"{path} is a folder: choose the checkpoint file itself, without unpacking it")
    try:
        with path.open("rb") as file:
            return file.read(256)
    except OSError as error:
        raise FacecastError(
            f"Cannot read the checkpoint {path} ({error.strerror}): choose another"
        ) from error


def _is_safetensors(head: bytes) -> bool:
    return head[8:10] == b'{"'


def _read_safetensors(path: Path) -> Weights:
    parts: dict[str, State] = {}
    with safetensors.safe_open(path, "pt") as file:
        for name in file.keys():  # noqa: SIM118 (not a dict)
            part, _, key = name.partition(".")
            parts.setdefault(part, {})[key] = file.get_tensor(name)
        return Weights(parts, json.loads((file.metadata() or {}).get("config", "{}")))


def _read_pickle(path: Path, head: bytes) -> dict[str, State]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        content = torch.load(file, "cpu", weights_only=True) if head.startswith(ZIP) else read_legacy(file)
    entries = content.items() if isinstance(content, dict) else ()
    return {
        name: state
        for name, state in entries
        if isinstance(state, dict) and all(isinstance(value, Tensor) for value in state.values())
    }


def _canonical(state: State) -> State:
    return {
        key.removeprefix("module."): value.float() if value.is_floating_point() else value
        for key, value in state.items()
    }


def _diagnosis(head: bytes, error: Exception) -> str:
    if head.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the checkpoint: fetch the file itself with `git lfs pull`"
    if re.search(rb"<(!doctype|html|\?xml)", head, re.IGNORECASE):
        return "is a web page saved under a checkpoint's name: download the checkpoint again in a browser"
    if head and not (head.startswith((PICKLE, ZIP)) or _is_safetensors(head)):
        return "is not a checkpoint: choose a .pth.tar or .safetensors file"
    if isinstance(error, pickle.UnpicklingError) and (refused := re.search(r"GLOBAL (\S+)", str(error))):
        return f"holds a Python object ({refused[1]}) that could run code: use a copy with tensors only"
    return "is cut short, damaged or not a checkpoint: download it again"
