"""dlib's recognition network, a ResNet of 29 layers, in NumPy.

dlib's own wheels have no BLAS: they take eight times as long, and hold the interpreter meanwhile.
Images are (H, W, C) float32.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

MEAN_RGB = np.array([122.782, 117.001, 104.298], np.float32)
HALVING_BLOCKS = (3, 7, 10, 13)
LAYER = re.compile(rb"(?:\x05con_4|\x07affine_|\x04fc_2\x01\x80\x02\x00\x01)\x01\x02")
"""In dlib's file, what comes before a layer's parameters: four sizes, and then float32 values."""


class Convolution(NamedTuple):
    weight: np.ndarray
    """(side, side, inputs, outputs)"""
    bias: np.ndarray

    def __call__(self, image: np.ndarray, stride: int = 1) -> np.ndarray:
        """Only a stride of 1 is padded."""
        padded = np.pad(image, [(1, 1), (1, 1), (0, 0)]) if stride == 1 else image
        return np.tensordot(_windows(padded, len(self.weight), stride), self.weight, 3) + self.bias


class ResNet:
    def __init__(self, content: bytes) -> None:
        *layers, last = _parameters(content)
        self._convolutions, inputs = [], 3
        for filters, affine in zip(layers[::2], layers[1::2], strict=True):
            gain, offset = affine.reshape(2, -1)
            weight, bias = np.split(filters, [-len(gain)])
            side = round((len(weight) / len(gain) / inputs) ** 0.5)
            weight = np.multiply(
                weight.reshape(-1, inputs, side, side).transpose(2, 3, 1, 0), gain, order="C"
            )
            self._convolutions.append(Convolution(weight, bias * gain + offset))
            inputs = len(gain)
        self._projection = last.reshape(-1, 128)[:inputs]

    def __call__(self, face: np.ndarray) -> np.ndarray:
        """(128,) from uint8 RGB."""
        stem, *rest = self._convolutions
        image = _windows(stem((face - MEAN_RGB) / 256, 2).clip(0), 3, 2).max((2, 3))
        for block, (first, second) in enumerate(zip(rest[::2], rest[1::2], strict=True)):
            halves = block in HALVING_BLOCKS
            change = second(first(image, 1 + halves).clip(0))
            image = _sum(change, _windows(image, 2, 2).mean((2, 3)) if halves else image).clip(0)
        return image.mean((0, 1)) @ self._projection


def _windows(image: np.ndarray, side: int, stride: int) -> np.ndarray:
    """(h, w, side, side, C)"""
    return np.moveaxis(sliding_window_view(image, (side, side), (0, 1))[::stride, ::stride], 2, 4)


def _sum(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each is first padded with zeros, at its far ends, to the other's size."""
    total = np.zeros(tuple(np.maximum(one.shape, other.shape)), np.float32)
    for part in (one, other):
        total[*map(slice, part.shape)] += part
    return total


def _parameters(content: bytes) -> Iterator[np.ndarray]:
    position = 0
    while layer := LAYER.search(content, position):
        position, count = layer.end(), 1
        for _ in range(4):  # Each size is a byte of length, and then so many bytes.
            start, position = position + 1, position + 1 + content[position]
            count *= int.from_bytes(content[start:position], "little")
        yield np.frombuffer(content, "<f4", count, position)
        position += 4 * count
