"""The new face keeps to the plate's colours, and stays behind whatever is drawn or worn over the actor's."""

import cv2
import numpy as np
import pytest
from facecast.face.measures import mouth_opening
from facecast.face.pose import shape_of
from facecast.face.topology import EYES, UPPER_LIP
from facecast.tracking.detectors.faces import find_faces
from stage import (
    SMILING,
    actor,
    astronaut,
    change,
    clip_frames,
    frames_of,
    matte,
    save,
    scene,
    shoot,
    statuses,
)

GRADES = {
    "grey": lambda grey: np.dstack([grey] * 3),
    "sepia": lambda grey: grey * (1, 0.85, 0.62),
    "night vision": lambda grey: grey * (0.15, 1, 0.25),
    "split toning": lambda grey: grey ** np.array([0.8, 1, 1.1]) * (1, 0.9, 0.6) + (0, 0.06, 0.2),
}


def middle(folder, plates, **settings):
    shot = shoot(folder, plates, **settings)
    assert set(statuses(shot)) == {"tracked"}
    return next(shot.render([len(plates) // 2 + 1])), plates[len(plates) // 2]


@pytest.mark.parametrize("grade", GRADES)
def test_a_tinted_plate_gets_no_other_colour(tmp_path, grade):
    table = (GRADES[grade](np.linspace(0, 1, 256)[:, None, None]) * 255).round().astype(np.uint8)[:, 0]
    frame, plate = middle(tmp_path, [table[cv2.cvtColor(actor(240), cv2.COLOR_RGB2GRAY)]])
    new = frame.composite[matte(frame) > 0].astype(int)
    off_the_grade = np.abs(new[:, None] - table).max(2).min(1)
    assert change(frame.composite, plate)[matte(frame) == 255].mean() > 5
    assert np.percentile(off_the_grade, 99.5) <= 2


def test_a_plate_in_colour_keeps_the_portraits_red_lips(tmp_path):
    portrait = astronaut(320)
    lips = find_faces(portrait)[0][[61, 0, 291, 17], :2].astype(np.int32)
    redder = cv2.fillConvexPoly(portrait.copy(), lips, (190, 40, 60))
    plate = cv2.transform(actor(240), 1.8 * np.eye(3) - 0.8 / 3)
    plain, red = (
        frames_of(shoot(tmp_path, [plate], save(tmp_path / "p.png", each)))[0].composite.astype(int)
        for each in (portrait, redder)
    )
    assert ((red - plain) @ (1, -1, 0)).max() > 15


@pytest.mark.parametrize(
    ("height", "size", "moves"), [(235, 0.7, False), (150, 1.0, False), (250, 0.8, True)]
)
def test_captions_stay_in_front(tmp_path, height, size, moves):
    plates, letters = [], []
    for step, plate in enumerate(clip_frames(SMILING, 9)):
        text = "Nobody told me that" if not moves or step > 2 else "What did she say?"
        inner = cv2.putText(np.zeros((360, 360), np.uint8), text, (40, height), 0, size, 255, 2)
        outer = cv2.dilate(inner, np.ones((3, 3))) > 127
        plates.append(np.where(outer[..., None], inner[..., None], plate))
        letters.append(outer)
    frame, plate = middle(tmp_path, plates)
    on_face = letters[4] & (matte(frame, "hull") > 127)
    assert on_face.sum() > 500
    assert (change(frame.composite, plate)[on_face] > 12).mean() < 0.05


@pytest.mark.parametrize("black", [0, 16])
@pytest.mark.parametrize("sideways", [False, True])
def test_letterbox_bars_are_untouched_and_leave_the_light_alone(tmp_path, black, sideways):
    bars = np.ones((240, 240), bool)
    bars[np.s_[:, 82:160] if sideways else np.s_[72:172]] = False
    frame, plate = middle(tmp_path, [np.where(bars[..., None], np.uint8(black), actor(240))])
    whole, _ = middle(tmp_path / "whole", [actor(240)])
    skin = (matte(frame) == 255) & (matte(whole) == 255)
    assert not change(frame.composite, plate)[bars].any()
    assert skin.sum() > 3000
    assert frame.composite[skin].mean() == pytest.approx(whole.composite[skin].mean(), rel=0.04)
    assert np.percentile(frame.composite[skin], 99) < np.percentile(whole.composite[skin], 99) + 12


@pytest.mark.parametrize("thickness", [3, cv2.FILLED], ids=["glasses", "sunglasses"])
def test_glasses_stay_in_front(tmp_path, thickness):
    plates, worn = [], []
    for plate in clip_frames(SMILING, 7):
        left, right = find_faces(plate)[0][EYES, :2].mean(1).round().astype(int) + np.array([0, 4])
        frames = np.zeros((360, 360), np.uint8)
        for centre in (left, right):
            cv2.ellipse(frames, centre.tolist(), (32, 22), 0, 0, 360, 1, thickness)
        cv2.line(frames, (left + np.array([30, -6])).tolist(), (right + np.array([-30, -6])).tolist(), 1, 3)
        plates.append(np.where(frames[..., None], np.uint8([22, 18, 20]), plate))
        worn.append(frames > 0)
    frame, plate = middle(tmp_path, plates)
    within = cv2.erode(np.uint8(worn[3]), np.ones((3, 3))) > 0  # `shape` moves their ends by under a pixel.
    assert (change(frame.composite, plate)[within] > 12).mean() < 0.01
    assert change(frame.composite, plate)[(matte(frame, "hull") == 255) & ~worn[3]].mean() > 6


BARELY_SEEN = {
    "small and dark": lambda plate: (
        scene((cv2.resize(plate, (44, 44), interpolation=cv2.INTER_AREA), 150, 70), size=(320, 180)) // 4
    ),
    "blue light": lambda plate: (plate * (0.05, 0.15, 1)).astype(np.uint8),
    "noisy": lambda plate: (
        (plate + np.random.default_rng(plate[0, 0]).normal(0, 24, plate.shape)).clip(0, 255).astype(np.uint8)
    ),
}


@pytest.mark.parametrize("kind", BARELY_SEEN)
def test_a_face_that_is_barely_seen_is_still_replaced(tmp_path, kind):
    frame, _ = middle(tmp_path, [BARELY_SEEN[kind](plate) for plate in clip_frames(SMILING, 9)])
    assert (matte(frame)[matte(frame, "hull") > 240] > 200).mean() > 0.9


def test_one_smiling_frame_makes_a_grave_portrait_smile(tmp_path):
    grave = actor(320, frame=5)
    (frame,) = frames_of(shoot(tmp_path, [astronaut(320)], save(tmp_path / "p.png", grave), "animate"))
    before, after = (shape_of(find_faces(picture)[0]) for picture in (grave, frame.composite))
    assert np.ptp(after[UPPER_LIP, 0]) > 1.1 * np.ptp(before[UPPER_LIP, 0])
    assert mouth_opening(after) > mouth_opening(before) + 0.025
