"""The speech head's recipe, on a corpus of tones."""

import json

import numpy as np
import pytest
import torch
from facecast.motion.speech.loudness import amplitudes
from facecast.motion.speech.visemes import SILENCE, VISEMES
from facecast.motion.speech.whisper import load_encoder
from footage_kit import ffmpeg

from recipes.speech import fitting, mixing
from recipes.speech.phonetics import labels, prior
from recipes.speech.recognition import encode, train_recogniser
from recipes.speech.speakers import Speaker


@pytest.fixture
def corpus(tmp_path):
    """A low tone stands for "ah", and a high one for "s"."""
    source = "aevalsrc=0.3*(sin(1500*t)*between(t\\,0.2\\,0.6)+sin(20000*t)*between(t\\,0.6\\,1)):d=1.2"
    ffmpeg("-f", "lavfi", "-i", source, tmp_path / "tones.wav")
    (tmp_path / "tones.json").write_text(json.dumps([["SIL", 0, 0.2], ["AA", 0.2, 0.6], ["Z", 0.6, 1]]))
    return tmp_path


def test_a_diphthong_glides_from_one_viseme_to_another():
    found = labels([("M", 0.1, 0.2), ("AY", 0.2, 0.5)], np.arange(6) / 10 + 0.05)
    assert [VISEMES[number] for number in found] == ["silence", "p", "ah", "ah", "ee", "silence"]


def test_labels_stay_on_their_sounds_at_every_speed(corpus, monkeypatch):
    for name in ("SPEECHLESS", "WITH_ROOM", "WITH_NOISE", "WITH_MUSIC"):
        monkeypatch.setattr(mixing, name, 0)
    mixer = mixing.Mixer(corpus)
    for samples, visemes in (mixer() for _ in range(4)):
        amplitude = amplitudes(torch.from_numpy(samples)[None])[0].numpy()
        loud = amplitude > amplitude[visemes != SILENCE].mean() / 20
        assert (loud == (visemes != SILENCE)).mean() > 0.94


def test_the_recogniser_learns(corpus, speech_model):
    features, visemes = encode(load_encoder(speech_model), mixing.Mixer(corpus), 8)
    heard = train_recogniser(features[:6], visemes[:6], 30)(features[6:].float()).argmax(1)
    spoken = visemes[6:] != SILENCE
    assert spoken.any() and (heard == visemes[6:])[spoken].float().mean() > 0.8


def spoken_syllables():
    seconds = np.arange(400) / 50 - fitting.LEAD_IN
    phones = [(name, 0.5 + n / 5, 0.7 + n / 5) for n, name in enumerate(["AA", "M", "AA", "UW"] * 3)]
    visemes = torch.eye(len(VISEMES))[labels(phones, seconds)].T[None]
    return visemes, torch.full((1, len(seconds)), 0.5)


def test_the_fit_finds_that_a_speakers_lips_come_early(corpus):
    class Hearing:
        def hear(self, samples):
            return spoken_syllables()

    seconds, early = np.arange(85) / 25, prior().requires_grad_(False)
    early.lead += 0.04
    lips = early(*spoken_syllables())[0, :, 76::2][:, :85].T.numpy()
    speaker = Speaker(corpus / "tones.wav", seconds, 1 / 25, np.maximum(lips, (0, -1)))
    moved = fitting.fit_articulation(Hearing(), [speaker] * 4).lead - prior().lead
    assert moved[0, VISEMES.index("p")] > 0.02 and moved[0, VISEMES.index("sh")] == 0
