"""Convolutions with fixed weights, on channels-last images."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...system.device import weight_layout
from .threads import LAYING_OUT


def has_onednn(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.mkldnn.is_available()


def as_table(images: Tensor) -> Tensor:
    """(B, C, H, W) as (B * H * W, C), which for a channels-last image is no copy."""
    return images.permute(0, 2, 3, 1).contiguous().flatten(0, 2)


class Direct(nn.Module):
    """`F.conv2d`, but oneDNN's copy of the weights is laid out once instead of at every call."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, padding: int, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__()
        self.onednn = has_onednn(weight.device)
        layout = weight_layout(weight.device)
        self.weight = weight.data if self.onednn else weight.contiguous(memory_format=layout)
        self.bias = bias
        self.padding, self.stride, self.groups = [padding] * 2, [stride] * 2, groups

    def forward(self, images: Tensor) -> Tensor:
        images = images.contiguous(memory_format=torch.channels_last)
        if not self.onednn:
            return F.conv2d(images, self.weight, self.bias, self.stride, self.padding, groups=self.groups)
        geometry = self.padding, self.stride, [1, 1], self.groups
        with LAYING_OUT:
            if not self.weight.is_mkldnn:  # the best layout depends on the size of the images
                self.weight = torch.ops.mkldnn._reorder_convolution_weight(
                    self.weight, *geometry, images.shape
                )
        return torch.ops.mkldnn._convolution_pointwise(
            images, self.weight, self.bias, *geometry, "none", [], ""
        )


class Phased(nn.Module):
    """A convolution that makes a square block of output pixels at each step, as groups of channels.

    `kernels` is (block, block, outputs, inputs, k, k). The first block ends at the top left pixel.
    A `stride` of the block's side keeps the image's size, and one of 1 enlarges it.
    """

    def __init__(self, kernels: Tensor, bias: Tensor, stride: int) -> None:
        super().__init__()
        self.block, self.scale = len(kernels), len(kernels) // stride
        padding = (kernels.shape[-1] + stride - 1) // 2
        self.convolve = Direct(kernels.flatten(0, 2), bias.repeat(self.block**2), padding, stride)

    def forward(self, images: Tensor) -> Tensor:
        height, width = (self.scale * length for length in images.shape[-2:])
        blocks = self.convolve(images).permute(0, 2, 3, 1).unflatten(3, (self.block, self.block, -1))
        pixels, first = blocks.transpose(2, 3).flatten(3, 4).flatten(1, 2), self.block - 1
        return pixels[:, first : first + height, first : first + width].permute(0, 3, 1, 2)


def upsampling_kernels(weight: Tensor) -> Tensor:
    """The 2x2 kernels for `Phased` that equal doubling every pixel and then applying the 3x3 `weight`."""
    merges = weight.new_tensor([[[1, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 1]]])
    return torch.einsum("pqabyx,oiyx->pqoiab", torch.einsum("pay,qbx->pqabyx", merges, merges), weight)


def shifted_kernels(weight: Tensor, block: int) -> Tensor:
    """`weight` at each offset in a block, for `Phased`. Few outputs then fill the vector registers."""
    shifted = [
        F.pad(weight, (x, block - 1 - x, y, block - 1 - y)) for y in range(block) for x in range(block)
    ]
    return torch.stack(shifted).unflatten(0, (block, block))
