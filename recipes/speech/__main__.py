"""Trains the speech head: `python -m recipes.speech CORPUS CLIP...`.

CORPUS is made by `corpus.py`. Each CLIP shows one speaker for under five seconds, in step with the sound.
"""

import sys
from pathlib import Path

from facecast.motion.speech.model import SHIPPED, Head, SpeechModel
from facecast.motion.speech.whisper import load_encoder
from facecast.system.store import speech_model
from safetensors.torch import save_file

from .fitting import fit_articulation
from .mixing import Mixer
from .recognition import encode, train_recogniser
from .speakers import track_speaker

WINDOWS, STEPS = 800, 2000


def train(corpus: Path, clips: list[Path], windows: int = WINDOWS, steps: int = STEPS) -> Head:
    speakers = list(map(track_speaker, clips))
    encoder, head = load_encoder(speech_model()), Head()
    head.recogniser = train_recogniser(*encode(encoder, Mixer(corpus), windows), steps)
    head.articulation = fit_articulation(SpeechModel(encoder, head), speakers)
    return head


if __name__ == "__main__":
    save_file(train(Path(sys.argv[1]), list(map(Path, sys.argv[2:]))).state_dict(), SHIPPED)
