"""FOMM under controls and a voice. Its weights here are noise, so the tracker stands in for its detector."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from checkpoints import tiny_fomm
from facecast.core.spec.job import Curve, Face, Job, PerformanceFile
from facecast.models.keypoint import describe
from facecast.models.keypoint.animator import KeypointAnimator
from facecast.models.keypoint.network import Motion
from facecast.render.shot import Shot
from facecast.tracking.detectors.faces import find_faces
from stage import actor, frames_of, job, save

UPPER_LIP, LOWER_LIP, UPPER_LID, LOWER_LID, NOSE, LEFT, RIGHT = range(7)
LANDMARKS = [13, 14, 159, 145, 4, 234, 454, 10, 152, 168]


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """Gives the (frames, 10, 2) keypoints that the generator is asked for in a job's render."""
    motion, points, checkpoint = KeypointAnimator._motion, {}, tiny_fomm(tmp_path)

    def tracked(network, crops):
        found = torch.tensor(np.array([find_faces(crop.pixels)[0][LANDMARKS, :2] for crop in crops]))
        return Motion(found.float() / 128 - 1, torch.eye(2).repeat(*found.shape[:2], 1, 1))

    def watched(animator, request, setup):
        points[request.frame] = (made := motion(animator, request, setup)).points.numpy()
        return made

    def render(work, **settings):
        face = replace(work.faces[0], settings=settings | {"detail": 0.0})
        frames = frames_of(Shot(replace(work, faces=(face,), model="fomm", checkpoint=checkpoint)))
        return np.array([points[frame.number] for frame in frames])

    monkeypatch.setattr(describe, "describe", tracked)
    monkeypatch.setattr(KeypointAnimator, "_motion", watched)
    return render


def gap(points, upper, lower):
    return (points[:, lower, 1] - points[:, upper, 1]) / (points[:, RIGHT, 0] - points[:, LEFT, 0])


@pytest.mark.parametrize("mode", ["face-replace", "animate"])
def test_controls_reach_the_keypoints_even_with_the_actors_expression_off(tmp_path, asked, mode):
    work = job(tmp_path, [actor(320)], mode=mode)
    plain, open_wide, blinking = (
        asked(work, expression=0.0, **each) for each in ({}, {"jaw": 1}, {"blink": 1})
    )
    assert gap(open_wide, UPPER_LIP, LOWER_LIP) > gap(plain, UPPER_LIP, LOWER_LIP) + 0.06
    assert gap(blinking, UPPER_LID, LOWER_LID) < gap(plain, UPPER_LID, LOWER_LID) - 0.02


def test_a_still_turns_its_head(tmp_path, asked):
    work = Job(
        None,
        tmp_path / "out",
        (Face(save(tmp_path / "p.png", actor(320))),),
        mode="animate",
        span=range(1, 2),
    )
    left, right = (asked(work, yaw=degrees)[0, :, 0] for degrees in (-15, 15))
    assert right[NOSE] - right[[LEFT, RIGHT]].mean() > left[NOSE] - left[[LEFT, RIGHT]].mean() + 0.05


def test_a_voice_moves_the_lips(tmp_path, asked, media, speech_model):
    face = Face(save(tmp_path / "p.png", actor(320)), performance=PerformanceFile(media / "voice.flac", -14))
    points = asked(Job(None, tmp_path / "out", (face,), mode="animate", span=range(1, 9)), idle=0.0)
    assert np.ptp(gap(points, UPPER_LIP, LOWER_LIP)) > 0.03


def test_a_directed_frame_renders_alone_as_it_does_in_the_whole(tmp_path):
    smile = Curve((1, 6), (0.0, -1.0))
    work = job(tmp_path, [actor(200)] * 6, model="fomm", checkpoint=tiny_fomm(tmp_path), smile=smile)
    whole, (alone,) = frames_of(Shot(work)), Shot(work).render([4])
    assert np.abs(alone.composite.astype(int) - whole[3].composite).max() <= 1
    assert np.abs(whole[0].composite.astype(int) - whole[5].composite).max() > 10
