"""What the composite looks like."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from facecast.core.spec.job import Face
from facecast.core.spec.parameters import KEYABLE
from facecast.face.topology import LIPS
from facecast.render.shot import Shot
from facecast.tracking.detectors.faces import find_faces
from stage import (
    SMILING,
    actor,
    astronaut,
    centre,
    change,
    clip_frames,
    footage,
    frames_of,
    job,
    matte,
    save,
    scene,
    shoot,
)

CHEEKS = np.s_[118:134, 84:102], np.s_[118:134, 138:156]
"""Of `actor(240)`."""


def still(folder, plate, *arguments, **settings):
    return frames_of(shoot(folder, [plate], *arguments, **settings))[0]


def test_the_face_changes_and_nothing_else_does(tmp_path):
    plates = clip_frames(SMILING, 4)
    for frame, plate in zip(frames_of(shoot(tmp_path, plates)), plates, strict=True):
        assert change(frame.composite, plate)[matte(frame) == 255].mean() > 10
        assert not change(frame.composite, plate)[matte(frame) == 0].any()


def test_the_new_face_sits_where_the_actors_does(tmp_path):
    (before,), (after,) = find_faces(actor(240)), find_faces(still(tmp_path, actor(240)).composite)
    assert np.abs(after - before)[:, :2].mean() < 3


@pytest.mark.parametrize(("left", "top"), [(-55, 20), (295, 20), (120, -50), (120, 88)])
def test_the_mask_may_cross_each_edge_of_the_frame(tmp_path, left, top):
    plates = [scene((actor(), *np.rint(place))) for place in np.linspace((120, 20), (left, top), 12)]
    (frame,) = shoot(tmp_path, plates).render([12])
    mask = matte(frame)
    assert max(mask[0].max(), mask[-1].max(), mask[:, 0].max(), mask[:, -1].max()) > 128
    assert frame.composite[mask > 128].mean() == pytest.approx(plates[-1][mask > 128].mean(), abs=12)


def test_an_empty_mask_gives_the_plate(tmp_path):
    frame = still(
        tmp_path, actor(), holdout=str(save(tmp_path / "all.png", np.full((8, 8, 3), 255, np.uint8)))
    )
    assert not matte(frame).any()
    assert np.array_equal(frame.composite, actor())


def test_a_bright_bar_passing_the_masks_edge_does_not_flicker_the_face(tmp_path):
    plates = [actor(240) for _ in range(12)]
    for step, plate in enumerate(plates):
        plate[20 + 16 * step : 36 + 16 * step, :68] = 255
    levels = [frame.composite[CHEEKS[0]].mean() for frame in frames_of(shoot(tmp_path, plates))]
    assert np.abs(np.diff(levels)).max() < 1.5


def test_a_flash_lights_the_new_face_on_its_own_frame(tmp_path):
    plates = [(actor(240) * level).astype(np.uint8) for level in (0.6, 0.6, 0.6, 1, 0.6, 0.6, 0.6)]
    levels = np.array([frame.composite[CHEEKS[0]].mean() for frame in frames_of(shoot(tmp_path, plates))])
    assert levels[2:5] / levels[0] == pytest.approx([1, 1 / 0.6, 1], rel=0.05)


@pytest.mark.parametrize("model", ["mesh", "ria-net"])
def test_no_square_shows_on_a_gradient_behind_a_turning_head(tmp_path, model):
    plates = []
    for angle in range(0, 20, 4):
        plate = np.linspace(40, 220, 320, dtype=np.uint8)[None, :, None].repeat(260, 0).repeat(3, 2)
        turn = cv2.getRotationMatrix2D((55, 70), angle, 1) + np.array([[0, 0, 105], [0, 0, 60]])
        plates.append(
            cv2.warpAffine(
                actor()[10:150, 25:135], turn, (320, 260), plate, borderMode=cv2.BORDER_TRANSPARENT
            )
        )
    (frame,) = shoot(tmp_path, plates, model=model, shape=0.0).render([5])
    near = cv2.circle(np.zeros((260, 320), np.uint8), (160, 130), 76, 1, -1) > 0  # Her neck and hairline.
    assert not change(frame.composite, plates[-1])[~near].any()
    mask = frame.mattes["mask"]
    assert max(mask[0].max(), mask[-1].max(), mask[:, 0].max(), mask[:, -1].max()) <= 1


def freckled(side):
    """The astronaut, with a pattern on her skin that is three pixels wide."""
    stripes = 1 + 0.12 * np.sign(np.sin(np.arange(side) * np.pi / 3 + 0.1))
    return (astronaut(side) * 0.85 * stripes[None, :, None]).astype(np.uint8)


def fine_detail(picture):
    return np.abs(np.diff(picture.astype(float), axis=1)).mean()


@pytest.mark.parametrize("model", ["mesh", "ria-net"])
def test_a_4k_close_up_keeps_its_size_and_the_portraits_detail(tmp_path, model):
    plate, portrait = (
        scene((actor(2000), 900, 80), size=(3840, 2160)),
        save(tmp_path / "fine.png", freckled(2000)),
    )
    frame = still(tmp_path, plate, portrait, model=model, grain=0.0)
    assert frame.composite.shape == (2160, 3840, 3)
    assert fine_detail(frame.composite[1060:1160, 1620:1720]) > 4


def test_detail_is_what_brings_it_back(tmp_path):
    portrait = save(tmp_path / "fine.png", freckled(1000))
    with_it, without = (
        fine_detail(
            still(tmp_path, actor(1000), portrait, model="ria-net", grain=0.0, detail=detail).composite[
                490:540, 360:410
            ]
        )
        for detail in (1.0, 0.0)
    )
    assert with_it > 3 * without


def test_a_large_portrait_is_not_aliased(tmp_path):
    frame = still(tmp_path, actor(240), save(tmp_path / "fine.png", freckled(2000)), grain=0.0)
    plain = still(
        tmp_path,
        actor(240),
        save(tmp_path / "plain.png", (astronaut(2000) * 0.85).astype(np.uint8)),
        grain=0.0,
    )
    assert fine_detail(frame.composite[CHEEKS[0]]) < fine_detail(plain.composite[CHEEKS[0]]) + 0.7


def lit_from_the_left(picture):
    return (
        picture * np.interp(np.arange(len(picture)) / len(picture), (0.4, 0.6), (1, 0.5))[:, None]
    ).astype(np.uint8)


def side_light(picture):
    return picture[CHEEKS[0]].mean() / picture[CHEEKS[1]].mean()


def test_relight_takes_the_plates_light_and_drops_the_portraits(tmp_path):
    plate = lit_from_the_left(actor(240))
    portrait = save(tmp_path / "right.png", lit_from_the_left(astronaut(240)[:, ::-1])[:, ::-1])
    relit, unlit = (
        still(tmp_path, plate, portrait, relight=level, poisson=0.0).composite for level in (1.0, 0.0)
    )
    assert side_light(relit) == pytest.approx(side_light(plate), rel=0.2)
    assert side_light(unlit) < 0.7


@pytest.mark.parametrize("dark", ["actor", "portrait"])
def test_skin_tone_is_matched_in_both_directions(tmp_path, dark):
    def toned(picture, name):
        return (picture * ((0.42, 0.3, 0.24) if name == dark else 1)).astype(np.uint8)

    plate = toned(actor(240), "actor")
    frame = still(tmp_path, plate, save(tmp_path / "portrait.png", toned(astronaut(240), "portrait")))
    skin = matte(frame) == 255
    assert frame.composite[skin].mean(0) == pytest.approx(plate[skin].mean(0), rel=0.12)


def test_motion_transfer_corrects_colour_and_face_replace_does_not(tmp_path):
    replaced, transferred = (
        still(tmp_path, actor(), mode=mode, relight=0.0, poisson=0.0)
        for mode in ("face-replace", "motion-transfer")
    )
    skin = matte(replaced) > 13
    errors = [
        np.abs(frame.composite[skin].mean(0) - actor()[skin].mean(0)).max()
        for frame in (replaced, transferred)
    ]
    assert errors[1] < 4 < 25 < errors[0]


def test_the_actors_creases_are_carried_over(tmp_path):
    smooth, frowning = actor(240), actor(240)
    frowning[62:76, 100:140] = (
        frowning[62:76, 100:140] * np.interp(range(14), (3, 6, 7, 10), (1, 0.7, 0.7, 1))[:, None, None]
    )
    first, last = shoot(tmp_path, [smooth] * 7 + [frowning] * 5, reference=2).render([2, 12])
    darkening = (last.composite.mean(2) / first.composite.mean(2).clip(1))[58:80, 108:132].mean(1)
    assert darkening.min() < 0.92


def test_grain_carries_the_plates_noise(tmp_path):
    noise = np.random.default_rng(0).normal(0, 6, (240, 240, 1))
    plate = (actor(240) + noise).clip(0, 255).astype(np.uint8)
    grainy, clean = (still(tmp_path, plate, grain=level, shape=0.0) for level in (1.0, 0.0))
    skin = matte(clean) == 255
    shares = [np.polyfit(noise[skin, 0], frame.composite[skin, 1], 1)[0] for frame in (grainy, clean)]
    assert shares[0] - shares[1] > 0.55


@pytest.mark.parametrize("colour", [(25, 25, 28), (128, 128, 128), (40, 160, 70)])
@pytest.mark.parametrize("speed", [0, 8])
def test_an_object_in_front_of_the_face_stays_in_front(tmp_path, colour, speed):
    plates = [plate.copy() for plate in clip_frames(SMILING, 12)]
    for step, plate in enumerate(plates):
        plate[200:, 165 + speed * (step - 6) :][:, :50] = colour
    (frame,) = shoot(tmp_path, plates).render([7])
    on_face = (plates[6] == colour).all(2) & (matte(frame, "hull") > 127)
    assert on_face.sum() > 2000
    assert (change(frame.composite, plates[6])[on_face] <= 4).mean() >= 0.9


def test_an_uncovered_face_is_not_held_out(tmp_path):
    for frame in shoot(tmp_path, clip_frames(SMILING, 12)).render([1, 6, 12]):
        face = cv2.erode(matte(frame, "hull"), np.ones((15, 15))) > 127  # Her hair lies over its rim.
        assert (matte(frame, "occlusion")[face] < 128).mean() < 0.02


def test_a_real_hand_stays_in_front(tmp_path, sample_clip):
    (frame,) = Shot(replace(job(tmp_path, []), driving=sample_clip, span=range(195, 245))).render([200])
    fingers, brow = np.s_[205:240, 382:400], np.s_[70:95, 420:470]
    assert matte(frame, "hull")[fingers].mean() > 128
    assert matte(frame)[fingers].max() == 0
    assert matte(frame)[brow].min() > 200


def test_a_holdout_follows_its_own_frames_and_adds_to_the_automatic_one(tmp_path):
    plate, mattes = actor(240), np.zeros((2, 240, 240, 3), np.uint8)
    plate[130:, 110:140] = (40, 160, 70)
    mattes[1, :, :100] = 255
    holdout = str(footage(tmp_path / "holdout", mattes))
    first, second = frames_of(shoot(tmp_path, [plate] * 2, holdout=holdout))
    alone, _ = frames_of(shoot(tmp_path, [plate] * 2, holdout=holdout, keep_occluders=0.0))
    assert matte(first)[135:150, 115:135].max() <= 1
    assert matte(alone)[135:150, 115:135].min() > 200
    assert matte(first)[:, :100].any()
    assert np.array_equal(second.composite[:, :100], plate[:, :100])


def test_the_portraits_fringe_and_background_stay_out_of_the_shot(tmp_path):
    portrait = astronaut(320)
    portrait[:100] = (20, 60, 200)
    frame = still(tmp_path, actor(240), save(tmp_path / "hat.png", portrait))
    forehead = frame.composite[52:72, 95:145].astype(int)
    assert matte(frame)[65:72, 105:135].min() > 200
    assert (forehead[..., 2] - forehead[..., 0]).max() < 0


def test_keep_mouth_shows_the_actors_lips(tmp_path):
    plate = actor(240)
    lower_lip = find_faces(plate)[0][[14, 17, 17], :2].mean(0).round().astype(int).tolist()
    cv2.circle(plate, lower_lip, 2, (0, 200, 0), -1)
    kept, replaced = (still(tmp_path, plate, keep_mouth=level).composite.astype(int) for level in (1.0, 0.0))
    assert (replaced[..., 1] - replaced[..., 0]).max() < 30 < 120 < (kept[..., 1] - kept[..., 0]).max()


def test_a_face_of_any_size_renders(tmp_path):
    """At some sizes a grid is reduced along one axis only."""
    tall = [
        cv2.warpAffine(actor(450), cv2.getRotationMatrix2D((225, 225), 0, zoom), (450, 450))
        for zoom in np.linspace(0.985, 1.015, 24)
    ]
    assert all(matte(frame).max() == 255 for frame in frames_of(shoot(tmp_path, tall)))


@pytest.mark.parametrize(("name", "direction"), [("offset_x", (1, 0)), ("offset_y", (0, -1))])
def test_a_nudge_moves_the_new_face_and_not_the_mask(tmp_path, name, direction):
    plain, nudged = (still(tmp_path, actor(240), **{name: amount}) for amount in (0.0, 0.06))
    (before,), (after,) = find_faces(plain.composite), find_faces(nudged.composite)
    assert (after - before)[LIPS, :2].mean(0) == pytest.approx(7.2 * np.array(direction), abs=2.5)
    assert centre(nudged) == pytest.approx(centre(plain), abs=0.5)


@pytest.mark.parametrize("mode", ["face-replace", "motion-transfer", "animate"])
@pytest.mark.parametrize("model", ["mesh", "ria-net"])
def test_any_settings_give_finite_pixels_and_leave_the_rest_alone(tmp_path, finite_pixels, model, mode):
    random, plates = np.random.default_rng(7), [actor(96, frame) for frame in (SMILING, SMILING + 4)]
    shot = shoot(tmp_path, plates, save(tmp_path / "portrait.png", astronaut(96)), mode, model)
    for _ in range(20):
        settings = {
            each.name: float(random.choice([*each.limits, random.uniform(*each.limits), each.default]))
            for each in KEYABLE
        }
        shot.update(replace(shot.job, faces=(Face(shot.job.faces[0].portrait, settings),)))
        (frame,) = shot.render([2])
        under = astronaut(96) if mode == "animate" else plates[1]
        assert not change(frame.composite, under)[matte(frame) == 0].any(), settings
