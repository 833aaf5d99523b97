"""Made-up sounds that must not move the lips. Each has a root mean square of 1."""

import numpy as np
from facecast.motion.speech.whisper import RATE
from numpy.random import Generator

BANDS = np.geomspace(60, RATE / 2, 9)
"""Hertz"""
CYCLE = 512
"""Samples in one period of an instrument's wave."""
MINOR_SCALE = np.array([0, 2, 3, 5, 7, 8, 10])


def unit(sound: np.ndarray) -> np.ndarray:
    return sound / (sound.std() + 1e-9)


def coloured(random: Generator, sound: np.ndarray, decibels: float = 5, slope: float = 0) -> np.ndarray:
    """Through a random equaliser, and at times a codec's cut-off. `slope` is in dB a band."""
    hertz = np.fft.rfftfreq(len(sound), 1 / RATE)
    levels = random.normal(0, decibels, len(BANDS)) + slope * np.arange(len(BANDS))
    gain = 10 ** (np.interp(hertz, BANDS, levels) / 20)
    if random.random() < 0.2:
        gain /= 1 + (hertz / random.uniform(3400, 7500)) ** 40
    return unit(np.fft.irfft(np.fft.rfft(sound) * gain, len(sound)))


def noise(random: Generator, length: int) -> np.ndarray:
    """Hiss or rumble, with hum, knocks and swells like breaths."""
    seconds = np.arange(length) / RATE
    sound = coloured(random, random.normal(size=length), slope=random.uniform(-6, 1))
    sound += random.exponential(0.3) * np.sin(2 * np.pi * random.choice([50, 60, 100, 120]) * seconds)
    for _ in range(random.integers(6)):
        count = 256 * random.integers(1, 32)
        envelope = np.hanning(count) if random.random() < 0.5 else np.logspace(0.5, -3, count)
        _add(sound, int(random.integers(length)), _burst(random, envelope) * random.exponential(2))
    return unit(sound)


def music(random: Generator, length: int) -> np.ndarray:
    """A few instruments and drums, on one beat and in one key."""
    sound = np.zeros(length)
    beat, key = round(random.uniform(0.12, 0.4) * RATE), random.uniform(40, 80)
    for _ in range(random.integers(1, 5)):
        sound += _instrument(random, length, beat, key) * random.uniform(0.3, 1)
    for _ in range(random.integers(4)):
        drum = _burst(random, np.logspace(0, -3, 256 * random.integers(3, 24))) * random.uniform(0.5, 3)
        for first in range(beat * random.integers(4), length, beat * random.integers(1, 5)):
            _add(sound, first, drum)
    return unit(sound)


def _instrument(random: Generator, length: int, beat: int, key: float) -> np.ndarray:
    sound, octave = np.zeros(length), random.integers(5)
    harmonics = np.arange(1, 48 >> octave)
    strengths = random.lognormal(0, 0.9, len(harmonics)) / harmonics ** random.uniform(0.4, 2)
    wave = np.fft.irfft([0, *strengths], CYCLE)
    attack, decay, vibrato = random.exponential(0.03), random.exponential(3), random.exponential(0.004)
    first = 0
    while first < length:
        count = beat * int(random.integers(1, 5))
        seconds = np.arange(count + beat // 2) / RATE
        envelope = (
            np.minimum(seconds / attack, 1) * np.exp(-decay * seconds) * np.minimum(seconds[::-1] * 20, 1)
        )
        bent = seconds + vibrato * np.sin(35 * seconds) / 35
        for degree in random.choice(MINOR_SCALE, random.choice([0, 1, 1, 1, 3])):
            phase = key * 2 ** (octave + degree / 12) * bent * CYCLE
            _add(sound, first, envelope * np.interp(phase % CYCLE, np.arange(CYCLE), wave))
        first += count
    return unit(sound)


def _burst(random: Generator, envelope: np.ndarray) -> np.ndarray:
    return envelope * coloured(random, random.normal(size=len(envelope)), 8, random.uniform(-8, 3))


def _add(sound: np.ndarray, first: int, part: np.ndarray) -> None:
    sound[first : first + len(part)] += part[: len(sound) - first]
