"""A person is one head, from a photograph at any angle, a folder of them or a clip."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from facecast.core.errors import FacecastError
from facecast.core.spec.job import Face, Job
from facecast.face.gaps import with_lid_gaps
from facecast.face.pose import head_pose, mirrored, shape_of
from facecast.face.reconstruction import Reconstruction
from facecast.face.topology import NOSTRILS, OUTLINE
from facecast.imaging.geometry import as_complex
from facecast.media.pictures.stills import read_still
from facecast.motion.head import angles_between
from facecast.render.faces import portrait_angles
from facecast.render.shot import Shot
from facecast.tracking.detectors import identity
from facecast.tracking.detectors.faces import find_faces
from facecast.tracking.sitting import Sitting
from stage import SMILING, actor, astronaut, change, clip_frames, footage, frames_of, job, matte, save, shoot

GREEN = (20, 200, 30)


def london(media, who, view=""):
    return media / (f"london_turned/{who}_rest_{view}.jpg" if view else f"london/{who}_rest.jpg")


def folder_of(folder, files):
    folder.mkdir()
    for number, file in enumerate(files):
        shutil.copy(file, folder / f"{number}_{file.name}")
    return folder


def apart(one, other):
    own, others = (identity.describe(identity.aligned(each, find_faces(each)[0])) for each in (one, other))
    return np.linalg.norm(own - others)


def greenness(picture):
    return picture[..., 1].astype(int) - picture[..., 0]


def test_shape_moves_the_plates_edge_to_the_persons_outline(tmp_path):
    plate = actor(320)
    wide = save(tmp_path / "wide.png", cv2.resize(plate, None, fx=1, fy=0.85))
    actors, half, own = (
        frames_of(shoot(tmp_path, [plate], wide, shape=shape))[0] for shape in (0.0, 0.5, 1.0)
    )
    heights = [
        np.ptp(find_faces(picture)[0][OUTLINE, 1])
        for picture in (plate, *(each.composite for each in (actors, half, own)))
    ]
    assert heights[1] > heights[2] > heights[3] and heights[3] < heights[0] - 6
    assert not (matte(actors) == 1)[150:, :60].any()
    assert not change(own.composite, plate)[matte(own) == 0].any()
    assert change(own.composite, plate)[matte(own) == 1].max() > 20


def test_a_three_quarter_portrait_gives_a_whole_face_from_the_front(tmp_path, media):
    plate = read_still(london(media, "112"))
    (frame,) = frames_of(shoot(tmp_path, [plate], london(media, "039", "left45")))
    assert apart(frame.composite, read_still(london(media, "039"))) < 0.55 < apart(frame.composite, plate)
    shape = shape_of(find_faces(frame.composite)[0])
    assert np.abs(shape[:468] - mirrored(shape))[NOSTRILS, :2].max() < 0.02


def test_each_angle_is_drawn_from_the_view_that_is_nearest(tmp_path, media):
    folder = folder_of(tmp_path / "person", [london(media, "016", view) for view in ("", "right45")])
    side = read_still(london(media, "016", "left45"))
    save(
        folder / "marked.png",
        cv2.circle(side, find_faces(side)[0][425, :2].astype(int).tolist(), 5, GREEN, -1),
    )
    left, front, right = (
        greenness(
            frames_of(shoot(tmp_path / f"on{view}", [read_still(london(media, "112", view))], folder))[
                0
            ].composite
        ).max()
        for view in ("left45", "", "right45")
    )
    assert left > 30 > max(front, right)


def test_the_views_change_places_gradually(tmp_path, media):
    head = Sitting.read(
        folder_of(tmp_path / "person", [london(media, "016", view) for view in ("", "left45", "left90")])
    ).head
    turned = [head.shape @ cv2.Rodrigues(np.radians([0.0, yaw, 0]))[0].T for yaw in range(-90, 91)]
    weights = np.array([*map(head.weights, turned)])
    assert weights.sum(1) == pytest.approx(1) and weights.max(0).min() > 0.8
    assert np.abs(np.diff(weights, axis=0)).max() < 0.08


def test_a_stranger_in_the_folder_is_named_and_left_out(tmp_path):
    folder = footage(
        tmp_path / "person", [astronaut(320), actor(320, 5), actor(300), np.zeros((64, 64, 3), np.uint8)]
    )
    shot = shoot(tmp_path, [astronaut(240)], folder)
    assert shot.renderer.notes == [
        "No face was found in 0004.png, which is left out",
        "0001.png shows someone else, and is left out",
    ]
    before = frames_of(shot)[0].composite
    (folder / "0001.png").unlink()
    again = shoot(tmp_path, [astronaut(240)], folder)
    assert np.array_equal(frames_of(again)[0].composite, before) and again.signature(1) != shot.signature(1)


def test_a_folder_with_no_photograph_is_refused(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(FacecastError, match="no photograph in"):
        shoot(tmp_path, [actor()], tmp_path / "empty")


def test_a_clip_gives_its_angles_and_says_which_photograph_would_help(tmp_path, media):
    shown, notes = portrait_angles(media / "clips" / "intel_headturn_woman.gif", 0)
    assert [shown[label] for label in ("Front", "Half left", "Half right", "Chin down")] == [
        True,
        True,
        True,
        False,
    ]
    assert notes[-1].endswith("would help")
    shot = shoot(tmp_path, [read_still(london(media, "112", "left90"))], london(media, "016"))
    assert shot.renderer.notes == [
        "The actor turns further than the portrait shows: a photograph in profile, facing left would help"
    ]


def test_a_view_with_shut_eyes_is_not_drawn_on_open_ones():
    (awake,) = find_faces(actor(240))
    pose = head_pose(awake)
    asleep = pose.place(with_lid_gaps(pose.remove(awake), 0.0))
    assert Reconstruction([asleep, awake]).weights(awake).tolist() == [0, 1]


def test_a_clip_is_a_portrait(tmp_path, sample_clip):
    plate = astronaut(240)
    (frame,) = frames_of(shoot(tmp_path, [plate], sample_clip))
    assert apart(frame.composite, actor(240)) < apart(frame.composite, plate)


def test_a_trim_does_not_change_a_turning_face(tmp_path, media):
    whole = replace(job(tmp_path, []), driving=media / "clips" / "intel_headturn_woman.gif")
    half = replace(whole, span=range(1, 12), output=tmp_path / "half")
    for one, other in zip(*(Shot(each).render([2, 6, 10]) for each in (whole, half)), strict=True):
        differences = cv2.blur(change(one.composite, other.composite), (5, 5))[matte(one) > 0]
        assert differences.mean() < 3 and differences.max() < 20


@pytest.mark.parametrize("model", ["mesh", "ria-net"])
def test_in_animate_a_side_view_gives_the_turned_head_its_own_ear(tmp_path, media, model):
    folder = folder_of(tmp_path / "person", [london(media, "016")])
    side = read_still(london(media, "016", "right45"))
    seen = find_faces(side)[0]
    ear = seen[234, :2] - (0.16 * head_pose(seen).scale, 0)
    save(folder / "side.png", cv2.circle(side.copy(), ear.astype(int).tolist(), 6, GREEN, -1))
    still = Job(
        None, tmp_path / "out", (Face(folder, {"yaw": 45.0}),), model, mode="animate", span=range(1, 2)
    )
    turned = frames_of(Shot(still))[0].composite
    made, front = (find_faces(each)[0] for each in (turned, read_still(london(media, "016"))))
    assert angles_between(head_pose(front), head_pose(made))[1] == pytest.approx(45, abs=7)
    mark = np.argwhere(greenness(turned) > 100).mean(0)[::-1]
    assert abs(as_complex(mark - made[234, :2] - (ear - seen[234, :2]))) < 0.08 * head_pose(made).scale


def test_ria_net_moves_hair_and_shoulders_as_a_whole_on_a_far_move(tmp_path):
    plates = [
        cv2.warpAffine(clip_frames(SMILING, 1)[0], np.float32([[1, 0, 14 * step], [0, 1, 0]]), (480, 360))
        for step in range(8)
    ]
    mesh, network = (
        next(shoot(tmp_path, plates, None, "animate", model, reference=1).render([8]))
        for model in ("mesh", "ria-net")
    )
    beside_the_face = cv2.dilate(matte(mesh, "hull"), np.ones((9, 9))) == 0
    assert np.percentile(change(mesh.composite, network.composite)[beside_the_face], 99) < 8
