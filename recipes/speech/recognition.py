"""Training the viseme recogniser on the frozen encoder's features."""

import torch
from facecast.motion.speech.loudness import levelled
from facecast.motion.speech.model import WINDOW
from facecast.motion.speech.visemes import VisemeRecogniser
from facecast.motion.speech.whisper import WIDTH, Encoder
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from .mixing import Mixer

BATCH, CROP = 32, 100
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.1
FEATURE_SHIFT = 0.3
"""In deviations. Each crop's features are moved as a whole, as another voice or microphone moves them."""


@torch.no_grad()
def encode(encoder: Encoder, mixer: Mixer, count: int) -> tuple[Tensor, Tensor]:
    """(count, WINDOW, WIDTH) features in half precision, and (count, WINDOW) visemes."""
    features = torch.empty(count, WINDOW, WIDTH, dtype=torch.half)
    visemes = torch.empty(count, WINDOW, dtype=torch.long)
    for number in trange(count, desc="Encoding", mininterval=30):
        samples, visemes[number] = map(torch.from_numpy, mixer())
        features[number] = encoder(levelled(samples[None]))[0]
    return features, visemes


def train_recogniser(features: Tensor, visemes: Tensor, steps: int) -> VisemeRecogniser:
    torch.manual_seed(0)
    recogniser = VisemeRecogniser()
    optimiser = torch.optim.AdamW(recogniser.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    deviations = features[:100].float().std((0, 1))
    for _ in (bar := trange(steps, desc="Training", mininterval=30)):
        windows = torch.randint(len(features), (BATCH, 1))
        crops = torch.randint(WINDOW - CROP + 1, (BATCH, 1)) + torch.arange(CROP)
        shifted = features[windows, crops] + FEATURE_SHIFT * deviations * torch.randn(BATCH, 1, WIDTH)
        loss = functional.cross_entropy(recogniser(shifted), visemes[windows, crops])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        bar.set_postfix(loss=loss.item(), refresh=False)
    return recogniser.eval()
