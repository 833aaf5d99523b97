"""Swap a plain network's layers for faster equals."""

import math

import torch
from torch import Tensor, nn

from ..keypoint.blocks import Hourglass, Reduce, UpBlock
from ..keypoint.coordinates import FeatureWarp
from ..keypoint.generator import Generator
from .convolution import Direct, Phased, has_onednn, shifted_kernels, upsampling_kernels
from .folding import fold_norms
from .taps import Taps
from .warp import TableWarp
from .winograd import Winograd

BLOCK_OUTPUTS = {3: 16, 7: 48}
"""By kernel, the most outputs that a block of pixels may have. A small kernel grows too much in a block."""
WINOGRAD_NARROWEST = 64
"""With fewer channels the transforms cost more than they save."""
WINOGRAD_LARGEST = 256 * 512
"""Its weights are five times the size, so beyond this many pairs of channels reading them is the cost."""
PHASED_LARGEST = 256 * 1024
"""Likewise for upsampling in phases, whose weights are nearly twice the size. Heavier layers suit `Taps`."""
TILED_DOWN, TILED_UP = 3, 1
"""Levels of an hourglass. Deeper, an image is too few tiles to repay those weights."""


def accelerate(network: nn.Module) -> None:
    """Rewrite `network` in place for inference on its device. It can no longer be trained or moved."""
    fold_norms(network)
    _faster(network, tiled=True)


def _faster(layer: nn.Module, tiled: bool) -> nn.Module:
    """`tiled` says whether the layer's images are large enough for Winograd's tiles."""
    if isinstance(layer, UpBlock):
        return _upsampling(layer, tiled)
    if isinstance(layer, nn.Conv2d) and _is_ordinary(layer):
        return _convolution(layer, tiled)
    if isinstance(layer, Reduce) and layer.weight is not None:  # Three groups of one channel are slower.
        weight = layer.weight * torch.eye(3, device=layer.weight.device)[..., None, None]
        return Direct(weight, None, weight.shape[-1] // 2, layer.stride)
    if isinstance(layer, FeatureWarp):
        return TableWarp(layer.align_corners)
    if isinstance(layer, Hourglass):
        for level in range(len(layer.down_blocks)):
            layer.down_blocks[level] = _faster(layer.down_blocks[level], level < TILED_DOWN)
            layer.up_blocks[-1 - level] = _faster(layer.up_blocks[-1 - level], level < TILED_UP)
        # Its input is joined to its output, which would otherwise fall back to channels-first.
        layer.register_forward_pre_hook(lambda _, args: args[0].contiguous(memory_format=torch.channels_last))
        return layer
    runs_once = ("first", "down_blocks") if isinstance(layer, Generator) else ()
    for name in [name for name, _ in layer.named_children() if name not in runs_once]:
        setattr(layer, name, _faster(layer.get_submodule(name), tiled))
    return layer


def _is_ordinary(conv: nn.Conv2d) -> bool:
    square = all(len(set(pair)) == 1 for pair in (conv.kernel_size, conv.stride, conv.padding))
    numeric = not isinstance(conv.padding, str)
    return (
        square and numeric and conv.dilation == (1, 1) and conv.groups == 1 and conv.padding_mode == "zeros"
    )


def _bias(conv: nn.Conv2d) -> Tensor:
    return conv.weight.new_zeros(conv.out_channels) if conv.bias is None else conv.bias


def _suits_winograd(conv: nn.Conv2d, phases: int) -> bool:
    widths = conv.in_channels, conv.out_channels * phases**2
    return (
        has_onednn(conv.weight.device)
        and min(widths) >= WINOGRAD_NARROWEST
        and widths[0] * widths[1] <= WINOGRAD_LARGEST
    )


def _is_heavy(conv: nn.Conv2d) -> bool:
    return conv.in_channels * conv.out_channels > PHASED_LARGEST


def _suits_taps(conv: nn.Conv2d) -> bool:
    return has_onednn(conv.weight.device) and min(conv.in_channels, conv.out_channels) >= WINOGRAD_NARROWEST


def _convolution(conv: nn.Conv2d, tiled: bool) -> nn.Module:
    kernel, stride, padding = conv.kernel_size[0], conv.stride[0], int(conv.padding[0])
    keeps_size = stride == 1 and kernel == 2 * padding + 1
    if keeps_size and kernel == 3 and tiled and _suits_winograd(conv, phases=1):
        return Winograd(conv.weight[None, None], _bias(conv))
    if keeps_size and kernel == 3 and not tiled and _suits_taps(conv) and _is_heavy(conv):
        return Taps(conv.weight, _bias(conv), scale=1)
    block = min(math.isqrt(BLOCK_OUTPUTS.get(kernel, 0) // conv.out_channels), kernel // 2 + 1)
    if keeps_size and block > 1:
        return Phased(shifted_kernels(conv.weight, block), _bias(conv), stride=block)
    return Direct(conv.weight, conv.bias, padding, stride)


def _upsampling(block: UpBlock, tiled: bool) -> nn.Module:
    conv = block.conv
    layers: list[nn.Module]
    if tiled and _suits_winograd(conv, phases=2):
        layers = [Winograd(upsampling_kernels(conv.weight), _bias(conv))]
    elif _suits_taps(conv):
        layers = [Taps(conv.weight, _bias(conv), scale=2)]
    elif not _is_heavy(conv):
        layers = [Phased(upsampling_kernels(conv.weight), _bias(conv), stride=1)]
    else:
        layers = [nn.Upsample(scale_factor=2), _convolution(conv, tiled=False)]
    return nn.Sequential(*layers, nn.ReLU(inplace=True))
