"""Synthetic speech with the times of its phones: `python -m recipes.speech.corpus FOLDER`.

Needs the `recipes` group of libraries and the `flite` program.
Each utterance is a WAV and a JSON list of its phones.
"""

import json
import subprocess
import sys
import wave
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from facecast.media.audio import Audio
from facecast.motion.speech.whisper import RATE
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from pocketsphinx import Decoder
from tqdm import trange

from .phonetics import Phone

PIPER_VOICES = {
    "en/en_US/john/medium/en_US-john-medium": 120,
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium": 70,
    "en/en_US/kristin/medium/en_US-kristin-medium": 70,
    "en/en_GB/cori/high/en_GB-cori-high": 40,
}
"""Utterances from each. All four are trained on LibriVox recordings, which are in the public domain."""
FLITE_VOICES = {"awb": 50, "rms": 50, "slt": 30, "kal16": 50}
WORDS = (3, 13)
FLATTENING = 0.75
"""The power of a word's frequency by which it is drawn. Under 1, rare sounds come up more often."""
ALIGNER_RATE = 100
MARGIN = 0.2
"""Seconds of silence around an utterance, which the aligner expects."""


@cache
def aligner() -> Decoder:
    return Decoder(lm=None, bestpath=False, loglevel="FATAL")


def align(path: Path, text: str) -> list[Phone]:
    """PocketSphinx's forced alignment. Piper's own durations run about 60 ms behind its sound."""
    audio, decoder = Audio(path), aligner()
    samples = audio.read(-MARGIN, round((audio.end + 2 * MARGIN) * RATE), RATE)
    dither = np.random.default_rng(0).normal(0, 3, len(samples))
    raw = (samples / np.abs(samples).max() * 20000 + dither).astype(np.int16).tobytes()
    for prepare in (partial(decoder.set_align_text, text), decoder.set_alignment):  # words, then phones
        prepare()
        decoder.start_utt()
        decoder.process_raw(raw, full_utt=True)
        decoder.end_utt()
    delay = decoder.config["wlen"] / 2 - 0.5 / ALIGNER_RATE - MARGIN
    return [
        (
            phone.name,
            phone.start / ALIGNER_RATE + delay,
            (phone.start + phone.duration) / ALIGNER_RATE + delay,
        )
        for word in decoder.get_alignment()
        for phone in word
    ]


@cache
def _vocabulary() -> tuple[np.ndarray, np.ndarray]:
    """The recogniser's words, and the chance of drawing each."""
    decoder = Decoder(loglevel="FATAL")
    entries = Path(decoder.config["dict"]).read_text("utf-8").splitlines()
    words = [word for entry in entries if (word := entry.split()[0]).isalpha()]
    model, logarithms = decoder.get_lm(), decoder.get_logmath()
    weights = np.array([logarithms.exp(model.prob([word])) for word in words]) ** FLATTENING
    return np.array(words), weights / weights.sum()


def _piper(name: str) -> Callable[[str, Path], None]:
    model, config = (hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx", ".onnx.json"))
    voice = PiperVoice.load(model, config)

    def speak(text: str, path: Path) -> None:
        with wave.open(str(path), "wb") as file:
            voice.synthesize_wav(text, file)

    return speak


def _flite(name: str) -> Callable[[str, Path], None]:
    def speak(text: str, path: Path) -> None:
        subprocess.run(["flite", "-voice", name, "-t", text, "-o", path], check=True)

    return speak


def synthesise(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    words, chances = _vocabulary()
    random = np.random.default_rng(0)
    for load, voices in ((_flite, FLITE_VOICES), (_piper, PIPER_VOICES)):
        for name, count in voices.items():
            speak = load(name)
            for number in trange(count, desc=name, mininterval=30):
                drawn = random.choice(words, random.integers(*WORDS), p=chances)
                marks = [*random.choice(["", ","], len(drawn) - 1, p=(0.85, 0.15)), random.choice([*".?!"])]
                path = folder / f"{Path(name).name}-{number:03}.wav"
                speak(" ".join(word + mark for word, mark in zip(drawn, marks, strict=True)), path)
                try:
                    path.with_suffix(".json").write_text(json.dumps(align(path, " ".join(drawn))))
                except RuntimeError:  # The voice said a word otherwise than the dictionary has it.
                    path.unlink()


if __name__ == "__main__":
    synthesise(Path(sys.argv[1]))
