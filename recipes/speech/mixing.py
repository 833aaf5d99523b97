"""Windows of training sound: the corpus's voices, altered, in rooms, under noise and music."""

import json
from pathlib import Path

import numpy as np
from facecast.media.audio import Audio
from facecast.motion.speech.loudness import STEP
from facecast.motion.speech.model import WINDOW
from facecast.motion.speech.visemes import SILENCE
from facecast.motion.speech.whisper import RATE, STEPS_PER_SECOND

from .backgrounds import coloured, music, noise, unit
from .phonetics import labels

LENGTH = WINDOW * STEP
SPEEDS = (0.78, 1.22)
"""Playing faster raises the pitch and shortens the vocal tract, so it makes a new speaker."""
PAUSES = (0.05, 2.5)
"""Seconds"""
NOISE_DECIBELS, MUSIC_DECIBELS = (-55, -10), (-30, -6)
"""Beside the speech."""
REVERBERATION_SECONDS, REVERBERATION_DECIBELS = (0.1, 0.7), (-22, -2)
SPEECHLESS, WITH_ROOM, WITH_NOISE, WITH_MUSIC, WITH_CUT = 0.12, 0.5, 0.85, 0.2, 0.3
"""Shares of the windows. A cut leaves digital silence at an end, as the start and end of a file do."""


class Mixer:
    def __init__(self, corpus: Path, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        self.utterances = []
        for path in sorted(corpus.glob("*.json")):
            audio = Audio(path.with_suffix(".wav"))
            self.utterances.append(
                (audio.read(0, round(audio.end * RATE), RATE), json.loads(path.read_text()))
            )

    def __call__(self) -> tuple[np.ndarray, np.ndarray]:
        """(LENGTH,) samples, and the (WINDOW,) numbers of their visemes."""
        random = self.random
        if random.random() < SPEECHLESS:
            sound, visemes = (
                (music, music, noise)[random.integers(3)](random, LENGTH),
                np.full(WINDOW, SILENCE),
            )
        else:
            sound, visemes = self._speech()
            for share, make, levels in (
                (WITH_NOISE, noise, NOISE_DECIBELS),
                (WITH_MUSIC, music, MUSIC_DECIBELS),
            ):
                if random.random() < share:
                    sound += make(random, LENGTH) * self._gain(levels)
        sound = coloured(random, self._in_room(sound) if random.random() < WITH_ROOM else sound)
        if random.random() < WITH_CUT:
            first, last = random.integers(WINDOW // 4), WINDOW - random.integers(WINDOW // 2)
            sound[: first * STEP] = sound[last * STEP :] = 0
            visemes[:first] = visemes[last:] = SILENCE
        return sound.astype(np.float32), visemes

    def _speech(self) -> tuple[np.ndarray, np.ndarray]:
        random = self.random
        sound, visemes = np.zeros(LENGTH), np.full(WINDOW, SILENCE)
        first = round(random.uniform(-1, 1) * RATE)
        while first < LENGTH:
            samples, phones = self.utterances[random.integers(len(self.utterances))]
            count = round(len(samples) / np.exp(random.uniform(*np.log(SPEEDS))))
            played = unit(np.fft.irfft(np.fft.rfft(samples), count)) * self._gain((-8, 0))
            part = played[max(-first, 0) : LENGTH - first]
            sound[max(first, 0) :][: len(part)] = part
            heard = labels(
                phones, (np.arange(WINDOW) / STEPS_PER_SECOND - first / RATE) * len(samples) / count
            )
            visemes = np.where(heard == SILENCE, visemes, heard)
            first += count + round(np.exp(random.uniform(*np.log(PAUSES))) * RATE)
        return sound, visemes

    def _in_room(self, sound: np.ndarray) -> np.ndarray:
        count = round(self.random.uniform(*REVERBERATION_SECONDS) * RATE)
        response = self.random.normal(size=count) * np.logspace(0, -3, count)
        response *= self._gain(REVERBERATION_DECIBELS) / np.linalg.norm(response)
        response[0] = 1
        size = LENGTH + RATE
        return np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(response, size))[:LENGTH]

    def _gain(self, decibels: tuple[float, float]) -> float:
        return 10 ** (self.random.uniform(*decibels) / 20)
