"""What a voice's controls do to a mouth."""

import numpy as np
import pytest
from facecast.core.spec.job import Face, Job, PerformanceFile
from facecast.face.gaps import lip_gaps
from facecast.face.measures import mouth_opening
from facecast.face.pose import shape_of
from facecast.face.topology import LIPS
from facecast.jobs.run import run
from facecast.media.opening import open_footage
from facecast.motion import controls
from facecast.render import performer
from facecast.tracking.detectors.faces import find_faces
from footage_kit import ffmpeg

from recipes.speech.speakers import track_speaker


def test_a_pucker_narrows_the_mouth_and_seals_its_sides(sample_portrait):
    shape = shape_of(find_faces(next(open_footage(sample_portrait).read(range(1, 2))))[0])
    rest = controls.Rest.of(shape[None])
    own = controls.performed(shape, rest)
    plain, rounded = (controls.directed(shape, rest, {"pucker": to - own["pucker"]}) for to in (0, 0.9))
    assert 0.75 < np.ptp(rounded[LIPS, 0]) / np.ptp(plain[LIPS, 0]) < 0.85
    assert mouth_opening(rounded) == pytest.approx(mouth_opening(plain), abs=0.003)
    assert (lip_gaps(rounded)[[2, -3], 1] < 0.4 * lip_gaps(plain)[[2, -3], 1]).all()
    assert controls.performed(rounded, rest)["pucker"] == pytest.approx(0.9, abs=0.1)


def test_a_dub_says_the_new_line_with_one_set_of_the_actors_teeth(media, speech_model, tmp_path, monkeypatch):
    source, borrowed, borrow = media / "clips/grid_bbaf2n.mpg", set(), performer._borrowed
    monkeypatch.setattr(performer, "_borrowed", lambda *which: borrowed.add(which[-1]) or borrow(*which))
    ffmpeg("-i", source, "-vn", tmp_path / "line.wav")
    face = Face(None, {}, PerformanceFile(tmp_path / "line.wav"))
    video = tmp_path / "dub.mp4"
    run(Job(media / "clips/grid_pwij3p.mpg", tmp_path / "out", (face,), mode="retouch", video=video))
    dubbed, real = (track_speaker(path).lips[:, 0] for path in (video, source))
    assert np.corrcoef(dubbed, real)[0, 1] > 0.65
    assert len(borrowed) == 1
