"""HRNet to its third stage (Sun et al. 2019), with the parameter names of MoTrans checkpoints."""

from torch import Tensor, nn


def _convolution(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, *after: nn.Module
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), *after)


class BasicBlock(nn.Module):
    """ResNet's block of two 3x3 convolutions."""

    def __init__(self, width: int):
        super().__init__()
        self.conv1, self.bn1 = _convolution(width, width)
        self.conv2, self.bn2 = _convolution(width, width)

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bn1(self.conv1(x)).relu()
        return (self.bn2(self.conv2(inner)) + x).relu()


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int):
        super().__init__()
        self.conv1, self.bn1 = _convolution(inputs, width, 1)
        self.conv2, self.bn2 = _convolution(width, width)
        self.conv3, self.bn3 = _convolution(width, 4 * width, 1)
        self.downsample = nn.Identity() if inputs == 4 * width else _convolution(inputs, 4 * width, 1)

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())).relu()
        return (self.bn3(self.conv3(inner)) + self.downsample(x)).relu()


def _between(widths: list[int], start: int, end: int) -> nn.Module:
    """What carries branch `start` to the size and width of branch `end`."""
    if start == end:
        return nn.Identity()
    if start > end:
        return _convolution(widths[start], widths[end], 1, 1, nn.Upsample(scale_factor=2 ** (start - end)))
    halvings = [_convolution(widths[start], widths[start], 3, 2, nn.ReLU()) for _ in range(end - start - 1)]
    return nn.Sequential(*halvings, _convolution(widths[start], widths[end], 3, 2))


class Exchange(nn.Module):
    """Residual blocks on each branch; then each of the first `outputs` branches becomes the sum of all."""

    def __init__(self, widths: list[int], blocks: int, outputs: int):
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(*(BasicBlock(width) for _ in range(blocks))) for width in widths
        )
        self.fuse_layers = nn.ModuleList(
            nn.ModuleList(_between(widths, start, end) for start in range(len(widths)))
            for end in range(outputs)
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        maps = [branch(x) for branch, x in zip(self.branches, maps, strict=True)]
        carried = (
            [path(x) for path, x in zip(row.children(), maps, strict=True)] for row in self.fuse_layers
        )
        return [sum(rest, first).relu() for first, *rest in carried]


class HRNet(nn.Module):
    """(B, 3, H, W) to (B, width, H/4, W/4). HRNet-W32 has `width` 32, and `depth` 4."""

    def __init__(self, width: int, depth: int):
        super().__init__()
        stem, widths = 2 * width, [width, 2 * width, 4 * width]
        self.conv1, self.bn1 = _convolution(3, stem, 3, 2)
        self.conv2, self.bn2 = _convolution(stem, stem, 3, 2)
        self.layer1 = nn.Sequential(*(Bottleneck(4 * stem if n else stem, stem) for n in range(depth)))
        self.transition1 = nn.ModuleList(
            [
                _convolution(4 * stem, widths[0], 3, 1, nn.ReLU()),
                nn.Sequential(_convolution(4 * stem, widths[1], 3, 2, nn.ReLU())),
            ]
        )
        self.stage2 = nn.Sequential(Exchange(widths[:2], depth, outputs=2))
        third = nn.Sequential(_convolution(widths[1], widths[2], 3, 2, nn.ReLU()))
        self.transition2 = nn.ModuleDict({"2": third})
        self.stage3 = nn.Sequential(
            *(Exchange(widths, depth, outputs=3) for _ in range(depth - 1)),
            Exchange(widths, depth, outputs=1),
        )

    def forward(self, images: Tensor) -> Tensor:
        x = self.layer1(self.bn2(self.conv2(self.bn1(self.conv1(images)).relu())).relu())
        fine, coarse = self.stage2([transition(x) for transition in self.transition1])
        return self.stage3([fine, coarse, self.transition2["2"](coarse)])[0]
