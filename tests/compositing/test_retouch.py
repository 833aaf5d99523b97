"""Each control does what it says to the picture, and nothing else."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from facecast.core.spec.job import Curve, Face, Job
from facecast.face.measures import eye_opening, iris_offsets, mouth_opening
from facecast.face.pose import head_pose, shape_of
from facecast.face.topology import BROWS, EYES, MOUTH, UPPER_LIP
from facecast.motion.head import angles_between
from facecast.render.shot import Shot
from facecast.tracking.detectors.faces import find_faces
from stage import actor, astronaut, change, footage, frames_of, matte, save

MEASURES = {
    "blink": (lambda shape: -eye_opening(shape).mean(), 0.12),
    "wink": (lambda shape: -np.diff(eye_opening(shape))[0], 0.08),
    "gaze_x": (lambda shape: iris_offsets(shape)[:, 0].mean(), 0.08),
    "gaze_y": (lambda shape: -iris_offsets(shape)[:, 1].mean(), 0.03),
    "brows": (lambda shape: shape[EYES, 1].mean() - shape[BROWS, 1].mean(), 0.01),
    "smile": (lambda shape: np.ptp(shape[UPPER_LIP, 0]), 0.04),
    "jaw": (mouth_opening, 0.12),
    "pucker": (lambda shape: -np.ptp(shape[UPPER_LIP, 0]), 0.04),
}
"""How each control is read back from a picture, and the least that it must change from -1 to 1."""


@cache
def face():
    return actor(400)


def retouching(folder, plates, **settings):
    return Job(footage(folder / "plates", plates), folder / "out", (Face(None, settings),), mode="retouch")


def with_settings(shot, **settings):
    shot.update(replace(shot.job, faces=(replace(shot.job.faces[0], settings=settings),)))
    return shot


def away_from(picture, *outlines, margin=0.14):
    landmarks = find_faces(picture)[0]
    near = np.zeros(picture.shape[:2], np.uint8)
    for outline in outlines:
        cv2.polylines(
            near,
            [landmarks[outline, :2].astype(np.int32)],
            True,
            1,
            round(2 * margin * head_pose(landmarks).scale),
        )
    return near == 0


@pytest.fixture(scope="module", params=["retouch", "face-replace", "still", "still by ria-net"])
def shot(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shot")
    job = retouching(folder, [face()])
    if request.param == "face-replace":
        job = replace(job, mode="face-replace", faces=(Face(save(folder / "p.png", astronaut(400))),))
    elif request.param != "retouch":
        portrait, model = (
            Face(save(folder / "p.png", face())),
            "mesh" if request.param == "still" else "ria-net",
        )
        job = Job(None, job.output, (portrait,), model, mode="animate", span=range(1, 2))
    return Shot(job)


@pytest.mark.xdist_group("controls")
def test_each_control_shows(shot):
    def read(**settings):
        return shape_of(
            find_faces(frames_of(with_settings(shot, **settings))[0].composite[..., :3].copy())[0]
        )

    changes = {
        name: measure(read(**{name: 1.0})) - measure(read(**{name: -1.0}))
        for name, (measure, _) in MEASURES.items()
    }
    assert not {name: moved for name, moved in changes.items() if moved < MEASURES[name][1]}


@pytest.mark.parametrize(("name", "axis"), [("pitch", 0), ("yaw", 1), ("roll", 2)])
def test_the_head_goes_the_way_that_its_control_says(tmp_path, name, axis):
    portrait = Face(save(tmp_path / "p.png", face()), {name: 15.0})
    (frame,) = frames_of(Shot(Job(None, tmp_path / "out", (portrait,), mode="animate", span=range(1, 2))))
    before, after = (find_faces(picture)[0] for picture in (face(), frame.composite))
    assert 6 < angles_between(head_pose(before), head_pose(after))[axis] < 20
    nose, eyes = (after - after[[234, 454]].mean(0) - before + before[[234, 454]].mean(0))[[4, 263]]
    assert {"pitch": -nose[1], "yaw": nose[0], "roll": -eyes[1]}[name] > 3


def test_a_blink_is_added_and_taken_out_again_with_no_change_away_from_the_eyes(tmp_path):
    blink = Curve((2, 3, 4), (0.0, 1.0, 0.0))
    blinking = [frame.composite for frame in frames_of(Shot(retouching(tmp_path, [face()] * 7, blink=blink)))]
    assert not change(blinking[1], face()).any()
    assert not change(blinking[2], face())[away_from(face(), *EYES)].any()

    mended = frames_of(Shot(retouching(tmp_path / "again", blinking, blink=-1.0)))[2].composite
    usual, shut, opened = (
        eye_opening(shape_of(find_faces(each)[0])).mean() for each in (face(), blinking[2], mended)
    )
    assert shut < 0.5 * usual < 0.85 * usual < opened
    assert not change(mended, blinking[2])[away_from(face(), *EYES)].any()


def test_a_real_blink_is_removed(tmp_path, media):
    job = Job(media / "clips" / "grid_bbaf2n.mpg", tmp_path, (Face(None, {"blink": -1.0}),), mode="retouch")
    shot = Shot(job)
    frame = max(shot.frames, key=lambda frame: shot.renderer.layers[0].performer.performed(frame)["blink"])
    plate, mended = (
        next(shot.inputs.footage.read(range(frame, frame + 1))),
        next(shot.render([frame])).composite,
    )
    shut, opened = (eye_opening(shape_of(find_faces(each)[0])).mean() for each in (plate, mended))
    assert opened > 1.8 * shut
    assert not change(mended, plate)[away_from(plate, *EYES)].any()


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_where_the_mask_is_0_no_bit_changes(tmp_path, depth):
    plate = face().astype(depth) * (np.iinfo(depth).max // 255)
    (frame,) = frames_of(Shot(retouching(tmp_path, [plate], jaw=0.7, smile=0.5, brows=-1.0)))
    changed = change(frame.composite, plate) > 0
    assert changed.sum() > 5000
    assert not changed[matte(frame) == 0].any()


def test_an_opened_mouth_shows_teeth_and_a_dark_inside_in_the_pictures_own_colours(tmp_path):
    grey = np.dstack([cv2.cvtColor(actor(400, frame=5), cv2.COLOR_RGB2GRAY)] * 3)
    (frame,) = frames_of(Shot(retouching(tmp_path, [grey], jaw=1.0)))
    outline = find_faces(frame.composite)[0][MOUTH, :2].astype(np.int32)
    inside = frame.composite[cv2.fillPoly(np.zeros((400, 400), np.uint8), [outline], 1) > 0]
    skin = np.median(grey[200:220, 140:160])
    assert np.percentile(inside, 25) < 0.4 * skin < skin < np.percentile(inside, 97)
    assert np.ptp(inside, axis=1).max() <= 2


def test_what_is_held_out_is_not_retouched(tmp_path):
    holdout = np.zeros((400, 400, 3), np.uint8)
    holdout[:, :200] = 255
    job = retouching(tmp_path, [face()], jaw=1.0, holdout=str(save(tmp_path / "holdout.png", holdout)))
    changed = change(frames_of(Shot(job))[0].composite, face())
    assert changed[:, 202:].any()
    assert not changed[:, :198].any()
