"""Carrying arrays to the device and back. Many go as one, since each transfer makes a GPU wait.

A record is any nest of tuples, lists and dictionaries. Its arrays are carried, and the rest is left as it is.
So one record type serves for a frame's NumPy arrays, and for the same as tensors with a batch axis first.
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .pixels import GAMMA

CPU = torch.device("cpu")


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """An array on the device. Every upload goes through here."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def receive(tensor: Tensor) -> np.ndarray:
    """A tensor as an array. Every download goes through here."""
    return tensor.cpu().numpy()


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    return send(np.ascontiguousarray(array, np.float32), device)


def upload_batch(records: Sequence[Any], device: torch.device) -> Any:
    """Records that are alike in shape as one record of float32 tensors, each with a batch axis first."""
    arrays = ([leaf for leaf in tree_leaves(record) if isinstance(leaf, np.ndarray)] for record in records)
    tensors = _send_stacks(list(zip(*arrays, strict=True)), device)
    return tree_map_only(np.ndarray, lambda _: next(tensors), records[0])


def upload_each(record: Any, device: torch.device) -> Any:
    """The record with each array as a float32 batch of one."""
    return upload_batch([record], device)


def upload_pixels(patches: Sequence[np.ndarray], device: torch.device) -> Iterator[Tensor]:
    """(H, W, 3 or 4) arrays of uint8, uint16 or scene-linear float32, each as a (1, 3, H, W) image."""
    depth = patches[0].dtype
    carrier = np.int32 if depth == np.uint16 else depth
    for patch in _send_stacks([[patch] for patch in patches], device, carrier):
        colours = patch.permute(0, 3, 1, 2)[:, :3]
        image = colours.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
        if depth.kind == "f":
            yield image.nan_to_num_(0, 0, 0).clamp_(min=0).pow_(1 / GAMMA)
        else:
            yield image.mul_(1 / np.iinfo(depth).max)


def row[Record](batch: Record, index: int) -> Record:
    """One frame of a record of batched tensors, as a batch of one."""
    return tree_map_only(Tensor, lambda part: part[index : index + 1], batch)


def quantised(image: Tensor, depth: np.dtype) -> Tensor:
    """An image in the values that pixels of this depth have."""
    if depth.kind == "f":
        return image.clamp_(min=0).pow_(GAMMA)
    top = np.iinfo(depth).max
    if image.is_cpu and top == 255:  # In one pass, and not four.
        rows = image.reshape(-1, image.shape[-1]).numpy()
        return torch.from_numpy(cv2.addWeighted(rows, top, rows, 0, 0, dtype=cv2.CV_8U)).view(image.shape)
    return image.mul_(top).add_(0.5).clamp_(0, top).to(torch.uint8 if top == 255 else torch.int32)


def download(images: Sequence[Tensor]) -> list[np.ndarray]:
    """Batches of one, of any sizes, as (C, H, W) arrays."""
    flat = receive(torch.cat([image.flatten() for image in images]))
    parts = np.split(flat, np.cumsum([image.numel() for image in images[:-1]]).astype(int))
    return [part.reshape(image.shape[1:]) for part, image in zip(parts, images, strict=True)]


def _send_stacks(
    stacks: Sequence[Sequence[np.ndarray]], device: torch.device, dtype: Any = np.float32
) -> Iterator[Tensor]:
    shapes = [(len(stack), *stack[0].shape) for stack in stacks]
    sizes = list(map(prod, shapes))
    flat = np.empty(sum(sizes), dtype)
    for part, shape, stack in zip(
        np.split(flat, np.cumsum(sizes[:-1], dtype=int)), shapes, stacks, strict=True
    ):
        np.stack(stack, out=part.reshape(shape))
    return (part.view(shape) for part, shape in zip(send(flat, device).split(sizes), shapes, strict=True))
