"""The one form in which the stages say how the face's colours change."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.tensors import resize

BLACK = 0.02
"""Added before a log, so that noise in the blacks is not taken for light."""


class Tone(NamedTuple):
    """colour -> gain * colour + offset. Each broadcasts against a batch of images."""

    gain: Tensor
    offset: Tensor

    @classmethod
    def of_light(cls, log_gain: Tensor) -> Tone:
        """What adds `log_gain` to an image's `logs`."""
        gain = log_gain.exp()
        return cls(gain, (gain - 1).mul_(BLACK))

    def __call__(self, image: Tensor) -> Tensor:
        return torch.addcmul(self.offset, image, self.gain)

    def enlarged_onto(self, image: Tensor) -> None:
        """Change the image, which may be larger than the gain and the offset, in place."""
        # A CPU's cache has room for one channel.
        channels = (part.split(1 if image.is_cpu else image.shape[1], 1) for part in (image, *self))
        for channel, *tone in zip(*channels, strict=True):
            gain, offset = (resize(part, *image.shape[2:]) for part in tone)
            torch.addcmul(offset, channel, gain, out=channel)

    def then(self, later: Tone) -> Tone:
        return Tone(self.gain * later.gain, later(self.offset))


def logs(image: Tensor) -> Tensor:
    return (image + BLACK).log_()


def lit(image: Tensor, log_gain: Tensor) -> Tensor:
    return Tone.of_light(log_gain)(image)
