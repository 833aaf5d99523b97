"""A head is tracked, and replaced, all the way into profile."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from facecast.face.head import draw_head, head_vertices
from facecast.face.measures import eye_opening
from facecast.face.pose import head_pose, shape_of, turn_away
from facecast.face.topology import PROFILE_LINE
from facecast.imaging.pixels import look_up
from facecast.media.opening import open_footage
from facecast.media.pictures.stills import read_still
from facecast.render.shot import Shot
from facecast.tracking.detectors.faces import find_faces
from facecast.tracking.parser import network
from facecast.tracking.tracklets import TURN, X
from stage import SMILING, change, clip_frames, frames_of, job, matte, shoot, statuses

from recipes.london import backdrop_matte


@pytest.mark.parametrize("name", ["intel_headturn_woman.gif", "lrs3_profile_to_front.mp4"])
def test_a_turning_head_is_replaced_on_every_frame_without_a_jump(tmp_path, media, name):
    shot = Shot(replace(job(tmp_path, []), driving=media / "clips" / name))
    assert set(statuses(shot)) == {"tracked"}
    for frame in frames_of(shot):
        assert (
            matte(frame)[matte(frame, "hull") > 240] > 200
        ).mean() > 0.6  # She has long hair, and he glasses.
    segment = shot.renderer.layers[0].performer.track.segment_at(1)
    turns = [turn_away(segment.pose(frame)) for frame in shot.frames]
    assert max(turns) > 48 and min(turns) < 20
    yaws = np.degrees([np.arcsin(segment.pose(frame).rotation[2, 0]) for frame in shot.frames])
    assert np.abs(np.diff(yaws, 2)).max() < 10


@pytest.mark.parametrize("name", ["016_rest_left90", "039_smile_right90", "112_rest_right90"])
def test_an_unseen_sitters_profile_is_tracked_along_its_outline(tmp_path, media, name):
    plate = read_still(media / "london_turned" / f"{name}.jpg")
    (landmarks,) = find_faces(plate)
    assert turn_away(head_pose(landmarks)) > 70
    inside = np.uint8(backdrop_matte(plate) > 0.5)
    distances = sum(cv2.distanceTransform(side, cv2.DIST_L2, 5) for side in (inside, 1 - inside))
    assert look_up(distances, landmarks[None, PROFILE_LINE, :2]).mean() < 0.012 * head_pose(landmarks).scale
    (frame,) = frames_of(shoot(tmp_path, [plate]))
    assert change(frame.composite, plate)[matte(frame) == 255].mean() > 5


@pytest.mark.parametrize("name", ["141_rest_left90", "086_rest_left90"])
def test_an_ear_is_never_tracked_as_a_face(tmp_path, media, name):
    plate = read_still(media / "london_turned" / f"{name}.jpg")
    ((tracklet,),) = shoot(tmp_path, [plate] * 3).inputs.analysis.people
    assert tracklet.places[:, TURN].min() > 70 and np.ptp(tracklet.places[:, X]) < 3


def test_an_eye_or_a_chin_is_never_found_as_a_face(media):
    frames = open_footage(media / "clips" / "mead_1080p_dark_skin.mp4")
    middle = frames.count // 2 + 1
    assert len(find_faces(next(frames.read(range(middle, middle + 1), 960)))) == 1
    (tilted,) = find_faces(read_still(media / "portraits" / "cmyk_exif_rotated.jpg"))
    assert head_pose(tilted).scale > 120


@pytest.mark.parametrize("name", ["016", "039", "112"])
def test_a_half_turned_head_is_tracked_to_the_edge_of_its_far_cheek(media, name):
    plate = read_still(media / "london_turned" / f"{name}_rest_left45.jpg")
    (landmarks,) = find_faces(plate)
    drawn = draw_head(head_vertices(landmarks), np.zeros((576, 0)), *plate.shape[:2])[0]
    rows = np.arange(landmarks[4, 1], landmarks[17, 1]).astype(int)
    tracked, true = ((each[rows] > 0.5).argmax(1) for each in (drawn, backdrop_matte(plate)))
    assert np.abs(tracked - true).mean() < 0.006 * head_pose(landmarks).scale


def test_open_eyes_are_open_in_profile(media):
    for name in ("016", "039", "112"):
        (landmarks,) = find_faces(read_still(media / "london_turned" / f"{name}_rest_left90.jpg"))
        assert eye_opening(shape_of(landmarks)).min() > 0.22


def test_a_face_near_the_front_is_tracked_without_the_parser(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(network, "parse_head", asked.append)
    assert set(statuses(shoot(tmp_path, clip_frames(SMILING, 8)))) == {"tracked"}
    assert not asked
