"""The whole network from samples to lips, and where its weights are."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ...core.errors import FacecastError
from ...system import store
from .articulation import CONTROLS, Articulation
from .loudness import levelled, stress
from .visemes import SILENCE, VisemeRecogniser
from .whisper import STEPS_PER_SECOND, Encoder, load_encoder

SHIPPED = Path(__file__).parent / "head.safetensors"
WINDOW = 8 * STEPS_PER_SECOND
"""The steps that the network hears at once, in training and in use."""
CURVES = (*CONTROLS, "stress")
SHARPNESS = 1.5
"""On the logits. It lets the likeliest viseme win, where a blend of the likely ones would mumble."""


class Head(nn.Module):
    """All that Facecast trains."""

    def __init__(self) -> None:
        super().__init__()
        self.recogniser, self.articulation = VisemeRecogniser(), Articulation()


class SpeechModel:
    def __init__(self, encoder: Encoder, head: Head) -> None:
        self.encoder, self.head = encoder, head.eval()

    @torch.no_grad()
    def hear(self, samples: np.ndarray) -> tuple[Tensor, Tensor]:
        """(1, len(VISEMES), T) probabilities and (1, T) stress, from a window's samples."""
        heard = levelled(torch.from_numpy(samples)[None])
        visemes = (SHARPNESS * self.head.recogniser(self.encoder(heard))).softmax(1)
        return visemes, stress(heard, 1 - visemes[:, SILENCE])

    @torch.no_grad()
    def curves(self, samples: np.ndarray) -> np.ndarray:
        """(T, len(CURVES)) from a window's samples."""
        visemes, stressed = self.hear(samples)
        return torch.cat([self.head.articulation(visemes, stressed)[0], stressed]).T.numpy()


@cache
def load_model(checkpoint: Path) -> SpeechModel:
    """The shipped head, on the encoder in Whisper's `checkpoint`."""
    try:
        encoder = load_encoder(checkpoint)
    except (SafetensorError, RuntimeError) as error:
        raise FacecastError(f"{checkpoint} is damaged: delete it, then {store.GET_SPEECH_MODEL}") from error
    head = Head()
    head.load_state_dict(load_file(SHIPPED))
    return SpeechModel(encoder, head)
