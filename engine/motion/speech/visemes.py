"""Recognising visemes, the groups of speech sounds that look alike on the lips."""

from torch import Tensor, nn
from torch.nn import functional

from .whisper import WIDTH

# fmt: off
VISEMES = ("silence", "p", "f", "th", "t", "l", "s", "sh", "k", "r", "w", "oo", "oh", "ah", "uh", "eh", "ee")
# fmt: on
SILENCE = VISEMES.index("silence")
"""Anything but speech: noise and music too."""
CHANNELS = 96
DILATIONS = (1, 2, 4, 8)
"""Together they reach 0.3 s each way."""
DROPOUT = 0.15


class VisemeRecogniser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(WIDTH, affine=False)
        self.reduce = nn.Conv1d(WIDTH, CHANNELS, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(CHANNELS, CHANNELS, 3, padding=dilation, dilation=dilation, bias=False),
                nn.BatchNorm1d(CHANNELS),
                nn.GELU(),
            )
            for dilation in DILATIONS
        )
        self.classify = nn.Conv1d(CHANNELS, len(VISEMES), 1)

    def forward(self, features: Tensor) -> Tensor:
        """(B, len(VISEMES), T) logits from the encoder's (B, T, WIDTH)."""
        steps = self.reduce(functional.dropout1d(self.standardise(features.mT), DROPOUT, self.training))
        for block in self.blocks:
            steps = steps + block(steps)
        return self.classify(steps)
