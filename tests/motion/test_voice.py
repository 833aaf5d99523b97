"""From a sound to the controls."""

import shutil

import numpy as np
import pytest
import torch
from facecast.cli import main
from facecast.core import catalogue
from facecast.core.errors import FacecastError
from facecast.motion.speech import idle
from facecast.motion.speech.voice import Voice
from facecast.motion.speech.whisper import RATE, STEPS_PER_SECOND, load_encoder
from facecast.system import store
from footage_kit import ffmpeg

from recipes.speech.speakers import track_speaker

pytestmark = pytest.mark.usefixtures("speech_model")
UNHEARD = ("bbaf2n", "lwbsza", "swiz3n")
"""The GRID speakers that the shipped weights were not fitted to."""
REST = {"jaw": 0, "pucker": 0}


def curve(voice, name, seconds, fps=25, start=0):
    values = voice.lips if name in REST else voice.idle
    return np.array([values(start + frame / fps, 1 / fps)[name] for frame in range(round(seconds * fps))])


def generated(path, source):
    ffmpeg("-f", "lavfi", "-i", source, path)
    return path


@pytest.fixture
def sentence(media):
    """Its words are "bin blue at F two now"."""
    return media / "clips/grid_bbaf2n.mpg"


@pytest.fixture
def silence(tmp_path):
    return generated(tmp_path / "silence.wav", "anullsrc=r=8000:cl=mono:d=2")


class Drawn:
    """In place of the network: the same curves for every window."""

    def __init__(self, jaw):
        self.jaw, self.calls = jaw, 0

    def curves(self, samples):
        self.calls += 1
        steps = np.arange(len(samples) * STEPS_PER_SECOND // RATE)
        return np.column_stack([self.jaw(steps), 0 * steps, 0 * steps])


def test_the_encoder_gives_what_transformers_does(speech_model):
    """The numbers are `WhisperModel.encoder`'s `hidden_states[2]`, for the same rising tone."""
    seconds = np.arange(30 * RATE) / RATE
    tone = torch.tensor(0.3 * np.sin(2 * np.pi * (100 + 120 * seconds) * seconds), dtype=torch.float32)
    expected = [
        [0.8234, 0.5981, 0.0384],
        [0.3651, 0.4419, 0.6630],
        [0.2297, 0.6388, 0.6537],
        [-0.0403, 0.4828, 0.7897],
    ]
    found = load_encoder(speech_model)(tone[None])[0, 100::400, ::128]
    assert found.numpy() == pytest.approx(np.array(expected), abs=1e-3)


def test_unheard_speakers_lips_are_followed_in_step(media):
    correlations = []
    for name in UNHEARD:
        speaker = track_speaker(media / f"clips/grid_{name}.mpg")
        jaw, lags = curve(Voice(speaker.path), "jaw", 3).clip(0), range(-3, 4)
        by_lag = [np.corrcoef(np.roll(jaw, lag), speaker.lips[:, 0])[0, 1] for lag in lags]
        assert abs(lags[np.argmax(by_lag)]) <= 1
        correlations.append(by_lag[lags.index(0)])
    assert np.mean(correlations) >= 0.65


@pytest.mark.parametrize("fps", [12, 25, 60])
def test_the_lips_meet_on_b_and_round_on_oo(sentence, fps):
    voice = Voice(sentence)

    def during(name, start, end):
        return curve(voice, name, 3, fps)[int(start * fps) : int(end * fps) + 1]

    assert during("jaw", 0.8, 0.98).min() <= 0 < 0.15 < during("jaw", 1.0, 1.1).max()
    assert during("jaw", 1.12, 1.24).min() <= 0 < 0.3 < during("jaw", 1.4, 1.55).max()
    assert during("pucker", 1.7, 1.9).max() > 0.25 > during("pucker", 1.0, 1.1).max()


@pytest.mark.parametrize(
    "change",
    [
        "volume=-40dB",
        "aresample=8000",
        "asetrate=48510,atempo=1/1.1",
        "aeval=val(ch)+0.02*(random(0)-0.5)",
    ],
    ids=["faint", "telephone", "higher", "hiss"],
)
def test_another_recording_of_a_sentence_moves_the_lips_alike(sentence, tmp_path, change):
    ffmpeg("-i", sentence, "-af", change, tmp_path / "changed.wav")
    original, changed = (curve(Voice(path), "jaw", 3) for path in (sentence, tmp_path / "changed.wav"))
    assert np.corrcoef(original, changed)[0, 1] > 0.85
    assert changed.max() == pytest.approx(original.max(), abs=0.1)


def test_speech_across_two_windows_is_as_within_one_and_the_lips_rest_around_it(sentence, tmp_path):
    ffmpeg("-i", sentence, "-af", "adelay=3200:all=1,apad=pad_dur=2", tmp_path / "late.wav")
    late = Voice(tmp_path / "late.wav")
    assert abs(curve(late, "jaw", 3, start=3.2) - curve(Voice(sentence), "jaw", 3)).mean() < 0.03
    assert all(late.lips(seconds) == REST for seconds in (-1, 0, 1, 2, 3, 6, 7, 8, 9, 1e6))


def test_the_lips_close_in_a_short_pause(sentence, tmp_path):
    cut = "[0:a]atrim=0.85:1.5,asetpts=N/SR/TB,apad=pad_dur=0.4,asplit[a][b];[a][b]concat=v=0:a=1"
    ffmpeg("-i", sentence, "-vn", "-filter_complex", cut, tmp_path / "twice.wav")
    jaw = curve(Voice(tmp_path / "twice.wav"), "jaw", 2)
    assert jaw[13:16].min() > 0.2 and jaw[22:25].max() < 0.05 and jaw[39:42].min() > 0.2


@pytest.mark.parametrize(
    "source",
    [
        "anullsrc=r=8000:d=4",
        "anoisesrc=c=pink:d=4:seed=1",
        "sine=440:d=4",
        "aevalsrc=0.2*exp(-6*mod(t\\,0.4))*(mod(t*(220+55*mod(floor(t/0.4)\\,4))\\,1)-0.5):d=4",
        "sine=440:d=0.005",
    ],
    ids=["silence", "noise", "tone", "melody", "click"],
)
def test_what_is_not_speech_leaves_the_lips_at_rest(tmp_path, source):
    voice = Voice(generated(tmp_path / "sound.wav", source))
    assert max(abs(curve(voice, name, 4)).max() for name in REST) < 0.02


def test_values_do_not_depend_on_what_was_asked_before(sentence, tmp_path):
    ffmpeg("-stream_loop", "3", "-i", sentence, "-vn", tmp_path / "long.m4a")
    times = np.arange(-10, 320) / 25
    whole, chunk = Voice(tmp_path / "long.m4a"), Voice(tmp_path / "long.m4a")
    expected = [whole.lips(at) | whole.idle(at) for at in times]
    assert [chunk.idle(at) | chunk.lips(at) for at in times[:100:-1]] == expected[:100:-1]
    assert all(np.ptp([values[name] for values in expected]) > 0.03 for name in expected[0])


def test_only_the_windows_asked_about_are_heard(tmp_path):
    model = Drawn(lambda steps: 0 * steps + 0.5)
    voice = Voice(generated(tmp_path / "long.flac", "anullsrc=r=8000:cl=mono:d=600"), model)
    assert set(curve(voice, "jaw", 10, start=402)) == {0.5}
    assert model.calls == 3


@pytest.mark.parametrize("fps", [8, 24, 30000 / 1001, 120])
def test_the_briefest_closure_shows_at_any_frame_rate(silence, fps):
    voice = Voice(silence, Drawn(lambda steps: np.where(steps == 146, -0.05, 0.5)))
    jaw = curve(voice, "jaw", 1.5, fps, start=0.25)
    assert (jaw <= 0).sum() == 1 and np.median(jaw) == 0.5


@pytest.mark.parametrize("fps", [12, 25, 60])
def test_the_eyes_shut_fully_at_a_natural_rate_even_in_silence(silence, fps):
    blink = curve(Voice(silence), "blink", 64, fps)
    starts = np.flatnonzero(np.diff((blink == 1).astype(int)) == 1) / fps
    assert len(starts) == 20 and np.diff(starts).min() > 0.6 and np.diff(starts).std() > 0.3
    assert (blink == 0).mean() > 0.85


def test_the_head_moves_a_little_and_smoothly(sentence):
    voice = Voice(sentence)
    for name in ("yaw", "pitch", "roll"):
        degrees = curve(voice, name, 20)
        assert 0.3 < abs(degrees).max() < 5 and abs(np.diff(degrees)).max() < 0.5


def test_an_accent_nods_the_head_and_blinks_prefer_pauses():
    def accent(seconds):
        return 0.8 * (abs(seconds - 5) < 0.15)

    def phrases(seconds):
        return 0.5 * (seconds % 2 < 1.2)

    stressed, calm = (idle.gestures(stress, 1, 5) for stress in (accent, np.zeros_like))
    assert stressed["pitch"] < calm["pitch"] - 1 and stressed["brows"] > calm["brows"] == 0
    frames = np.arange(0, 200, 0.1)
    shut = np.array([at for at in frames if idle.blink(phrases, 1, at, at + 0.1) == 1])
    assert (phrases(shut) == 0).mean() > 0.6


def test_the_key_and_the_blinks_follow_the_sound_and_not_its_name(silence, tmp_path):
    copy = shutil.copy(silence, tmp_path / "copy.wav")
    first, same, other = map(Voice, (silence, copy, generated(tmp_path / "other.wav", "sine=440:d=2")))
    assert first.key == same.key != other.key
    assert list(curve(first, "blink", 9)) == list(curve(same, "blink", 9)) != list(curve(other, "blink", 9))


def test_the_model_is_asked_for_and_can_come_from_a_folder_or_the_build(
    speech_model, silence, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("FACECAST_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(store, "BUNDLED", tmp_path / "bundled")
    with pytest.raises(FacecastError, match="facecast models download speech"):
        Voice(silence)

    store.BUNDLED.mkdir()
    (store.BUNDLED / catalogue.SPEECH.filename).write_text("cut short")
    with pytest.raises(FacecastError, match=r"bundled.* is damaged"):
        Voice(silence)
    assert main(["models", "import", str(store.BUNDLED)]) == 1

    (tmp_path / "hub").mkdir()
    (tmp_path / "hub/model.safetensors").symlink_to(speech_model)
    assert main(["models", "import", str(tmp_path / "hub")]) == main(["models", "verify"]) == 0
    assert "is the published file" in capsys.readouterr().out
    assert Voice(silence).lips(1) == REST
