"""Jobs with a voice, another take, a held still or no portrait."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from facecast.core import provenance
from facecast.core.errors import FacecastError
from facecast.core.progress import silent
from facecast.core.spec.job import Curve, Face, PerformanceFile
from facecast.core.spec.job_data import job_from_data, job_to_data
from facecast.jobs.job_file import load_jobs
from facecast.jobs.run import run
from facecast.media.opening import open_footage
from facecast.motion.speech import voice
from facecast.output import analysing
from facecast.render.performances import open_performance
from facecast.render.shot import Shot
from footage_kit import encode, ffmpeg
from job_rig import facecast, picture, plates
from PIL import Image

BEEP = 0.2
"""The second at which a sound starts to be loud."""


@pytest.fixture
def beep(tmp_path, speech_by_loudness):
    """It lasts 0.4 s."""
    ffmpeg("-f", "lavfi", "-i", f"aevalsrc='sin(6000*t)*gte(t,{BEEP})':s=48000:d=0.4", tmp_path / "beep.wav")
    return tmp_path / "beep.wav"


def onset(video):
    samples = np.frombuffer(ffmpeg("-i", video, "-ac", "1", "-f", "f32le", "-"), np.float32)
    return np.argmax(abs(samples) > 0.3) / 48000


def retouching(job, performance=None, **settings):
    return replace(job, mode="retouch", faces=(Face(None, settings, performance),))


def differs(output, expected, frames):
    return [bool((picture(output, "composite", n) != expected[n - 1]).any()) for n in frames]


def test_a_portrait_alone_is_moved_by_keyframes_and_nothing_is_analysed(job, monkeypatch):
    monkeypatch.delattr(analysing, "scan")
    portrait = job.faces[0].portrait
    face = Face(portrait, {"smile": Curve((4, 5), (0, 1))})
    still = replace(job, driving=None, mode="animate", faces=(face,), span=range(1, 7))
    assert run(still).rendered == 6
    assert differs(job.output, [np.asarray(Image.open(portrait))] * 6, (1, 6)) == [False, True]
    assert run(replace(still, span=range(1, 9))).rendered == 2


def test_a_single_picture_is_held_for_the_span(job, tmp_path):
    still = replace(
        retouching(job, blink=Curve((4, 5), (0, 1))), driving=job.faces[0].portrait, span=range(1, 7)
    )
    run(still)
    assert differs(job.output, [np.asarray(Image.open(still.driving))] * 6, (1, 6)) == [False, True]


def test_a_sound_drives_a_portrait_for_its_length_and_is_in_the_video(job, beep, tmp_path):
    video, portrait = tmp_path / "talk.mp4", job.faces[0].portrait
    assert (
        facecast("render", portrait, "--fps", 25, beep, "-o", job.output, "--video", video, "--set", "idle=0")
        == 0
    )
    assert differs(job.output, [picture(job.output, "composite", 1)] * 10, (2, 8)) == [False, True]
    assert (open_footage(video).count, onset(video)) == (10, pytest.approx(BEEP, abs=0.005))
    for file in (video, job.output / "composite/000008.png"):
        assert provenance.XMP.encode() in file.read_bytes()
    assert tmp_path.name not in (job.output / "shot.json").read_text()


@pytest.mark.parametrize("name", ["memo.webm", "memo.mp4"])
def test_a_video_file_that_holds_only_sound_drives_a_portrait(job, beep, tmp_path, name, capsys):
    ffmpeg("-i", beep, memo := tmp_path / name)
    assert facecast("render", job.faces[0].portrait, memo, "-o", job.output, "--set", "idle=0") == 0
    assert differs(job.output, [picture(job.output, "composite", 1)] * 10, (2, 8)) == [False, True]
    (tmp_path / "job.yaml").write_text(f"portrait: a.png\ndriving: {name}\noutput: out")
    (loaded,) = load_jobs(tmp_path / "job.yaml")
    assert (loaded.driving, loaded.mode, loaded.performances) == (None, "animate", [PerformanceFile(memo)])
    assert facecast("retouch", memo, "-o", tmp_path / "other") == 1
    assert "is a sound" in capsys.readouterr().err


def test_stereo_in_opposite_phase_moves_the_lips_as_mono_does(beep, tmp_path):
    ffmpeg("-i", beep, "-af", "pan=stereo|c0=c0|c1=-1*c0", inverted := tmp_path / "inverted.wav")
    mono, stereo = (voice.Voice(path).lips(0.3)["jaw"] for path in (beep, inverted))
    assert stereo == pytest.approx(mono, abs=0.01) and mono > 0.9


def test_each_faces_voice_is_in_the_video_and_a_shared_one_once(job, beep, tmp_path):
    ffmpeg("-i", beep, "-af", "volume=0.3", quiet := tmp_path / "quiet.wav")
    ffmpeg("-i", beep, "-af", "areverse,volume=0.5", early := tmp_path / "early.wav")
    pair = encode(tmp_path / "pair.mp4", np.concatenate([plates(10)] * 2, axis=2), "-pix_fmt", "yuv420p")

    def levels(*voices):
        faces = tuple(Face(None, {}, PerformanceFile(path)) for path in voices)
        run(replace(job, driving=pair, mode="retouch", faces=faces, video=video, overwrite=True))
        samples = np.frombuffer(ffmpeg("-i", video, "-af", "pan=mono|c0=c0", "-f", "f32le", "-"), np.float32)
        return [abs(samples[start : start + 4800]).max() for start in (2400, 12000)]

    video = tmp_path / "pair-dubbed.mp4"
    assert levels(quiet, early) == pytest.approx([0.5, 0.3], abs=0.05)
    assert levels(quiet, quiet) == pytest.approx([0, 0.3], abs=0.05)


def test_retouch_with_nothing_set_gives_the_plate(job):
    assert facecast("retouch", job.driving, "-o", job.output) == 0
    footage = open_footage(job.driving)
    assert not any(differs(job.output, [*footage.read(range(1, 13))], range(1, 13)))
    assert not any(
        person["exposed"] for person in json.loads((job.output / "shot.json").read_text())["people"]
    )


def test_a_dub_lies_where_it_is_put_and_a_short_one_is_noted(job, beep, tmp_path, caplog):
    dubbed = replace(
        retouching(job, PerformanceFile(beep, 6)), frames=range(7, 13), video=tmp_path / "dub.mp4"
    )
    run(dubbed)
    assert "beep.wav does not reach frames 1-5" in caplog.text
    assert onset(dubbed.video) == pytest.approx(BEEP - 1 / 25, abs=0.005)
    dub = open_performance(dubbed, dubbed.faces[0], Fraction(25), range(1, 13), silent)
    assert [dub.weight(frame) for frame in (2, 4, 6, 15, 16)] == [0, 0.5, 1, 1, 0.75]
    assert [round(dub.lips(frame)["jaw"]) for frame in (9, 12)] == [0, 1]


def test_the_footage_is_heard_before_and_after_a_dub_of_one_word(job, beep, tmp_path):
    hum = ("-f", "lavfi", "-i", "aevalsrc='0.2*sin(1500*t)':s=48000:d=1", "-map", "0:v", "-map", "1:a")
    ffmpeg("-i", job.driving, *hum, "-c:v", "copy", footage := tmp_path / "humming.mp4")
    dub = PerformanceFile(beep, 1, span=range(4, 9))
    run(dubbed := replace(retouching(job, dub), driving=footage, video=tmp_path / "dub.mp4"))
    samples = np.frombuffer(
        ffmpeg("-i", dubbed.video, "-af", "pan=mono|c0=c0", "-f", "f32le", "-"), np.float32
    )
    middles = samples[: 12 * 1920].reshape(12, 4, -1)[:, 1:3]
    assert abs(middles).max((1, 2)) == pytest.approx([0.2] * 3 + [0] * 2 + [1] * 3 + [0.2] * 4, abs=0.08)


def test_frames_follow_the_sounds_content_and_place_but_not_its_name(job, beep):
    def signature(*performance):
        return Shot(retouching(job, PerformanceFile(*performance))).signature(8)

    first, renamed = signature(beep), beep.rename(beep.with_name("renamed.wav"))
    ffmpeg("-i", renamed, "-af", "volume=0.5", beep)
    assert signature(renamed) == first and len({first, signature(beep), signature(renamed, 2)}) == 3


def test_a_take_is_lined_up_by_time_and_changes_only_the_frames_that_it_reaches(job, tmp_path):
    clip = encode(tmp_path / "take.mp4", plates(20)[:, :, ::-1], "-pix_fmt", "yuv420p", rate="50")
    plain = retouching(job)
    taken = retouching(job, PerformanceFile(clip, 5, range(10, 13)))
    take = open_performance(taken, taken.faces[0], Fraction(25), range(1, 13), silent)
    assert [take.frame_at(frame) for frame in (6, 7, 10, 11)] == [None, 5, 11, 13]
    assert np.array_equal(take.picture(11), next(open_footage(clip).read(range(11, 12))))
    run(plain)
    before = [picture(job.output, "composite", number) for number in range(1, 13)]
    assert 6 <= run(taken).rendered <= 8
    assert differs(job.output, before, (1, 11)) == [False, True]
    assert facecast("clean", job.output) == 0 and not [*job.output.rglob("*.npz")]


def test_a_performance_that_cannot_serve_is_one_clear_fault(job, beep, tmp_path, capsys, monkeypatch):
    blank = encode(tmp_path / "blank.mp4", np.zeros((12, 64, 64, 3), np.uint8), "-pix_fmt", "yuv420p")
    (tmp_path / "text.wav").write_text("Hello")
    for options, message in (
        ([blank], "No face found in the performance"),
        ([job.driving, "--set", "performance_face=2"], "choose a lower performance_face"),
        ([beep, "--performance-start", 50], "reaches none of frames 1-12"),
        ([tmp_path / "gone.wav"], "There is no sound file"),
        ([tmp_path / "text.wav"], "is not a sound"),
    ):
        assert facecast("retouch", job.driving, "-o", job.output, "--performance", *options) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line
    assert not [*job.output.glob("composite/*")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "ria-net", "settings": {"crop": "none", "jaw": 1}}, "no face to take jaw"),
        ({"settings": {"yaw": 5}}, "yaw does nothing in face-replace"),
        ({"mode": "retouch"}, "leave out the portrait"),
        ({"driving": "a.WAV", "mode": "face-replace"}, "is a sound"),
        ({"driving": None, "span": "1-5"}, "needs a path for driving"),
        ({"driving": None, "mode": "animate"}, "needs a length"),
        ({"driving": "a.wav", "settings": {"face": 2}}, "set portrait_face"),
        ({"performance_start": 4}, "there is none"),
        ({"performance": "a.wav", "performance_start": "nan"}, "give a frame"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(changes, message, tmp_path):
    with pytest.raises(FacecastError, match=message):
        job_from_data({"portrait": "a.png", "driving": "a.mp4", "output": "out"} | changes, tmp_path)


def test_each_face_has_its_own_performance_and_the_job_is_stored_whole(tmp_path):
    faces = [{"performance": "a.wav", "performance_start": 0, "performance_span": "2-9"}, {}]
    job = job_from_data({"driving": "a.mp4", "output": "out", "mode": "retouch", "faces": faces}, tmp_path)
    assert job.faces == (Face(None, {}, PerformanceFile(tmp_path / "a.wav", 0, range(2, 10))), Face(None))
    assert job_from_data(json.loads(json.dumps(job_to_data(job))), tmp_path) == job
