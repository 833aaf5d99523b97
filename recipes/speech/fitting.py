"""Fitting the articulation to real lips. A few seconds of them only correct what phonetics says."""

import numpy as np
import torch
from facecast.media.audio import Audio
from facecast.motion.speech.articulation import Articulation
from facecast.motion.speech.loudness import STEP
from facecast.motion.speech.model import WINDOW, SpeechModel
from facecast.motion.speech.whisper import RATE, STEPS_PER_SECOND
from torch import Tensor

from .phonetics import prior
from .speakers import Speaker

DEVIATIONS = {
    "targets": 0.06,
    "log_dominance": 0.4,
    "log_spread": 0.25,
    "lead": 0.01,
    "stress_gain": 0.5,
    "breath": 0.1,
    "breath_seconds": 0.1,
}
"""How far each parameter is expected to lie from the prior's."""
ERROR = torch.tensor([0.2, 0.6])
"""Of a frame's `jaw` and `pucker`. Neighbouring frames err together, and a smile changes the width too."""
LEAD_IN = 1.5
"""Seconds of the window ahead of a clip."""
STEPS, LEARNING_RATE = 150, 0.05


def fit_articulation(model: SpeechModel, speakers: list[Speaker]) -> Articulation:
    """The likeliest parameters, given the prior. Each clip must fit in a window."""
    heard = [model.hear(Audio(speaker.path).read(-LEAD_IN, WINDOW * STEP, RATE)) for speaker in speakers]
    visemes, stress = map(torch.cat, zip(*heard, strict=True))
    articulation, usual = prior(), prior().state_dict()
    parameters = dict(articulation.named_parameters())
    optimiser = torch.optim.Adam(
        {"params": parameters[name], "lr": LEARNING_RATE * deviation}
        for name, deviation in DEVIATIONS.items()
    )
    for _ in range(STEPS):
        loss = sum(map(_misfit, articulation(visemes, stress), speakers, strict=True), torch.zeros(()))
        for name, deviation in DEVIATIONS.items():
            loss += ((parameters[name] - usual[name]) / deviation).square().sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return articulation


def _misfit(curves: Tensor, speaker: Speaker) -> Tensor:
    """Of (2, WINDOW) curves. Some people open wider than others, and a mouth's width at rest is not known."""
    middles = np.rint((speaker.seconds + speaker.duration / 2 + LEAD_IN) * STEPS_PER_SECOND).astype(int)
    jaw, pucker = curves[:, middles]
    real_jaw, real_pucker = torch.from_numpy(speaker.lips).float().T
    jaw = jaw.relu()
    errors = torch.stack([jaw - real_jaw * (jaw.mean() / real_jaw.mean()).detach(), pucker - real_pucker], 1)
    return ((errors - errors.mean(0) * torch.tensor([0, 1])) / ERROR).square().sum()
