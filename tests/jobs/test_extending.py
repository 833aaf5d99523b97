"""A performance that outlasts the footage."""

from dataclasses import replace

import numpy as np
import pytest
from facecast.core.errors import FacecastError
from facecast.core.progress import silent
from facecast.core.spec.job import Face, PerformanceFile
from facecast.core.spec.job_data import job_from_data
from facecast.jobs.run import check, run
from facecast.media.extended import Extended
from facecast.media.opening import open_footage
from facecast.render.driving import driving_analysis, in_step, open_driving
from facecast.render.shot import Shot
from facecast.tracking.track import Track
from footage_kit import H264, encode, everything, ffmpeg, numbered, numbers, save_frames
from job_rig import facecast, picture, plates

SHOWN = {
    "hold": [*range(1, 13), *[12] * 18],
    "bounce": [*range(1, 13), *range(11, 0, -1), *range(2, 9)],
}
"""What 30 frames show of the footage's 12."""


@pytest.fixture
def line(speech_by_loudness, tmp_path):
    """It lasts 30 frames, and is loud on the last 10."""
    ffmpeg("-f", "lavfi", "-i", "aevalsrc='sin(6000*t)*gte(t,0.8)':s=48000:d=1.2", tmp_path / "line.wav")
    return tmp_path / "line.wav"


def dubbed(job, line, **settings):
    return replace(job, faces=(Face(job.faces[0].portrait, settings, PerformanceFile(line)),))


def test_what_is_dropped_is_said_unless_a_span_asks_for_it(job, line, caplog):
    check(replace(dubbed(job, line), span=range(1, 13)))
    check(dubbed(job, line, extend="hold"))
    assert not caplog.text
    check(dubbed(job, line))
    assert "line.wav outlasts the footage, so its last 0.7 s (18 frames) are dropped" in caplog.text
    assert "set extend to hold or bounce" in caplog.text


@pytest.mark.parametrize("way", SHOWN)
def test_the_footage_goes_on_until_the_voice_ends_in_the_same_folder(job, line, tmp_path, way):
    video = tmp_path / "dub.mp4"
    command = ["retouch", job.driving, "-o", job.output, "--performance", line, "--video", video]
    assert facecast(*command) == 0 and open_footage(video).count == 12
    assert facecast(*command, "--set", f"extend={way}") == 0 and open_footage(video).count == 30
    filmed = everything(open_footage(job.driving))
    for frame, shown in enumerate(SHOWN[way], 1):
        untouched = picture(job.output, "mask", frame) == 0
        assert np.array_equal(
            picture(job.output, "composite", frame)[untouched], filmed[shown - 1][untouched]
        )
    silent_frame = SHOWN[way].index(SHOWN[way][-2], 11) + 1
    assert (picture(job.output, "composite", 29) != picture(job.output, "composite", silent_frame)).any()
    samples = np.frombuffer(ffmpeg("-i", video, "-ac", "1", "-f", "f32le", "-"), np.float32)
    assert np.argmax(abs(samples) > 0.3) / 48000 == pytest.approx(0.8, abs=0.005)


@pytest.mark.parametrize("way", SHOWN)
def test_a_preview_a_span_and_a_chunk_agree_with_the_whole(job, line, way):
    whole = dubbed(job, line, extend=way)
    shot = Shot(whole)
    expected = {frame.number: frame.composite for frame in shot.render(range(1, 31))}
    signatures = [*map(shot.signature, shot.frames)]
    for frames in ([12], [13], [14], [30], [29], range(20, 27)):
        assert all(np.array_equal(each.composite, expected[each.number]) for each in shot.render(frames))
    shot.update(part := replace(whole, span=range(21, 26)))
    assert [*map(shot.signature, shot.frames)] == signatures[20:25]
    assert all(np.array_equal(each.composite, expected[each.number]) for each in shot.render(part.span))
    assert run(replace(whole, frames=range(28, 31))).rendered == 3
    assert np.array_equal(picture(job.output, "composite", 30), expected[30])


def test_only_an_extension_that_is_used_changes_a_signature(job, line):
    shot, signatures = Shot(dubbed(job, line)), []
    for way in ("none", "hold", "bounce"):
        shot.update(dubbed(job, line, extend=way))
        signatures.append(shot.signature(shot.frames[-1]))
    assert len({*signatures}) == 3
    unused = replace(job, faces=(Face(job.faces[0].portrait, {"extend": "bounce"}),))
    assert Shot(unused).signature(12) == Shot(job).signature(12)


def test_a_bounce_meets_each_cut_and_face_again_in_reverse(job, tmp_path):
    moving = np.stack([np.roll(plate, 3 * number, 1) for number, plate in enumerate(plates(10))])
    clip = encode(tmp_path / "cut.mp4", np.concatenate([0 * moving[:4], moving]), *H264)
    job = replace(job, driving=clip, span=range(1, 41), faces=(Face(None, {"extend": "bounce"}),))
    analysis = driving_analysis(job, open_driving(job), silent)
    assert analysis.cuts_in(job.span) == [5, 24, 31]
    track = Track(analysis, 1)
    assert [frame for frame in job.span if frame not in track] == [*range(1, 5), *range(24, 31)]
    for forwards, backwards in ((6, 22), (9, 19), (35, 19)):
        there, back = (track.segment_at(each).smoothed(each, 0.6, False) for each in (forwards, backwards))
        assert abs(there - back).max() < 0.01


@pytest.mark.parametrize("way", SHOWN)
def test_any_frames_of_the_footage_and_its_holdout_are_read_in_step(tmp_path, way):
    footage = Extended(open_footage(encode(tmp_path / "take.mp4", numbered(12), *H264)), 30, way)
    holdout = in_step(open_footage(save_frames(tmp_path / "matte", numbered(14))), footage)
    for frames in (range(1, 31), range(11, 15), range(2, 31, 7), range(30, 31)):
        expected = [SHOWN[way][frame - 1] for frame in frames]
        assert numbers(footage.read(frames)) == numbers(holdout.read(frames)) == expected


def test_faces_cannot_extend_the_footage_in_two_ways(tmp_path):
    faces = [{"settings": {"extend": way}} for way in SHOWN]
    with pytest.raises(FacecastError, match="set extend once"):
        job_from_data({"driving": "a.mp4", "output": "out", "mode": "retouch", "faces": faces}, tmp_path)
