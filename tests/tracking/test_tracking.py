"""Footage that trips trackers: late faces, gaps, cuts, bystanders, noise, darkness and odd angles."""

from dataclasses import replace

import numpy as np
import pytest
from facecast.core.errors import FacecastError
from facecast.core.spec.job import Face
from facecast.render.coverage import Coverage
from facecast.render.faces import portrait_faces, shot_faces
from facecast.render.shot import Shot
from stage import (
    SMILING,
    actor,
    astronaut,
    centre,
    change,
    clip_frames,
    frames_of,
    job,
    matte,
    save,
    scene,
    shoot,
    statuses,
)


def test_a_fade_from_black_starts_at_the_first_usable_frame(tmp_path):
    plates = [
        (scene((actor(), 100, 20)) * level).astype(np.uint8) for level in (0, 0, 0, 0.2, 0.4, 0.7, 1, 1, 1)
    ]
    shot = shoot(tmp_path, plates)
    frames = frames_of(shot)
    assert statuses(shot)[:3] == ["no-face"] * 3
    assert statuses(shot)[5:] == ["tracked"] * 4
    assert [matte(frame).any() for frame in frames] == [False] * 3 + [True] * 6
    assert not frames[0].composite.any()


def test_a_face_covered_for_three_frames_is_bridged_and_not_painted_over(tmp_path):
    plates = [scene((actor(), 100 + 2 * step, 20)) for step in range(13)]
    for plate in plates[5:8]:
        plate[40:165, 135:245] = (60, 90, 140)
    shot = shoot(tmp_path, plates)
    frames = frames_of(shot)
    assert statuses(shot) == ["tracked"] * 5 + ["bridged"] * 3 + ["tracked"] * 5
    assert (change(frames[6].composite, plates[6]) > 8).mean() < 0.1 * (matte(frames[0]) > 0).mean()
    assert matte(frames[9]).max() == 255


def test_a_face_that_leaves_fades_out_and_comes_back_as_itself(tmp_path):
    here, gone = scene((actor(), 240, 20), (astronaut(60), 20, 20)), scene((astronaut(60), 20, 20))
    wall = np.tile(np.arange(400) // 25 % 2 * 200, (60, 1))[..., None].repeat(3, 2).astype(np.uint8)
    shot = shoot(
        tmp_path,
        [np.vstack([wall, plate, wall]) for plate in [here] * 6 + [gone] * 9 + [here] * 6],
        face=1,
        when_lost="plate",
    )
    assert (
        statuses(shot) == ["tracked"] * 4 + ["faded"] * 2 + ["no-face"] * 9 + ["faded"] * 2 + ["tracked"] * 4
    )
    assert [matte(frame).max() for frame in shot.render([4, 5, 6, 7])] == pytest.approx(
        [255, 170, 85, 0], abs=1
    )


def test_smoothing_and_the_reference_restart_at_a_cut(tmp_path):
    before, after = scene((actor(), 20, 20), shade=40), scene((actor(120), 250, 60), shade=200)
    shot = shoot(tmp_path, [before] * 5 + [after] * 5, ema_alpha=0.1, face=1)
    frames = frames_of(shot)
    assert shot.inputs.analysis.cuts_in(shot.frames) == [6]
    assert statuses(shot) == ["tracked"] * 10
    assert np.abs(centre(frames[4]) - centre(frames[0])).max() < 0.5
    assert np.abs(centre(frames[5]) - centre(frames[9])).max() < 0.5
    first, second = shot.signatures.describe()["faces"][0]["references"]
    assert first <= 5 < second


@pytest.mark.parametrize("face", [0, 1])
def test_a_face_stays_off_someone_else_in_the_reverse_shot(tmp_path, face):
    hers, anothers = scene((actor(), 20, 20), shade=40), scene((astronaut(), 220, 20), shade=200)
    shot = shoot(tmp_path, [hers] * 5 + [anothers] * 5 + [hers] * 5, face=face)
    assert statuses(shot) == ["tracked"] * 5 + ["no-face"] * 5 + ["tracked"] * 5
    assert shot.renderer.people() == [
        Coverage(1, True, [], [], [range(6, 11)]),
        Coverage(2, False, [range(6, 11)], [], [range(1, 6), range(11, 16)]),
    ]


def test_the_effect_does_not_move_to_a_bystander(tmp_path):
    both, bystander = scene((actor(190), 0, 5), (astronaut(110), 270, 40)), scene((astronaut(110), 270, 40))
    shot = shoot(tmp_path, [both] * 12 + [bystander] * 5)
    assert statuses(shot)[12:] == ["no-face"] * 5
    assert not any(matte(frame)[:, 230:].any() for frame in frames_of(shot))


@pytest.mark.parametrize("in_front", [True, False])
def test_a_face_is_followed_through_a_crossing(tmp_path, in_front):
    lead, other = actor(150)[:, 30:120], astronaut(140)[:, 28:112]
    places = [[(other, 290 - 10 * step, 30), (lead, 20 + 10 * step, 20)] for step in range(28)]
    shot = shoot(tmp_path, [scene(*placed[:: 1 if in_front else -1]) for placed in places])
    start, end = map(shot.renderer.layers[0].landmarks, (1, 28))
    assert abs(end[:, 0].mean() - start[:, 0].mean()) == pytest.approx(270, abs=6)
    assert len(shot_faces(shot.job)) == 2


def test_each_face_gets_its_own_portrait_in_one_render(tmp_path, sample_portrait):
    one = job(tmp_path, [scene((actor(190), 0, 5), (astronaut(), 230, 20))] * 3)
    faces = (Face(sample_portrait, {"face": 1}), Face(save(tmp_path / "her.png", actor(300)), {"face": 2}))
    together, first, second = (
        frames_of(Shot(replace(one, faces=cast)))[1] for cast in (faces, faces[:1], faces[1:])
    )
    assert np.array_equal(together.composite[:, :210], first.composite[:, :210])
    assert np.array_equal(together.composite[:, 210:], second.composite[:, 210:])
    assert np.array_equal(matte(together), np.maximum(matte(first), matte(second)))
    assert centre(first)[0] < 210 < centre(second)[0]


def test_a_face_is_picked_from_a_group_portrait(tmp_path):
    group = save(tmp_path / "group.png", scene((astronaut(), 0, 20), (actor(190), 200, 5)))
    assert [choice.number for choice in portrait_faces(group)] == [1, 2]
    auto, left, right = (
        frames_of(shoot(tmp_path, [actor()], group, portrait_face=number))[0].composite for number in range(3)
    )
    assert np.array_equal(auto, right)
    assert change(left, actor()).mean() > 1.5 * change(right, actor()).mean()
    with pytest.raises(FacecastError, match="has 2 face"):
        shoot(tmp_path, [actor()], group, portrait_face=3)


def test_a_still_face_in_noise_does_not_shake_or_pulse(tmp_path):
    noise = np.random.default_rng(0).normal(0, 5, (16, 240, 240, 3))
    shot = shoot(tmp_path, (actor(240) + noise).clip(0, 255).astype(np.uint8))
    frames = frames_of(shot)[3:]
    assert np.abs(np.diff([centre(frame) for frame in frames], axis=0)).mean() < 0.1
    assert np.std([np.log(matte(frame, "hull").sum()) for frame in frames]) < 0.005


def test_the_face_stays_on_a_shaking_plate(tmp_path):
    lefts = 100 + np.random.default_rng(0).integers(-9, 10, 12)
    frames = frames_of(shoot(tmp_path, [scene((actor(), left, 20)) for left in lefts]))
    assert np.ptp([centre(frame)[0] for frame in frames] - lefts) < 1


def test_the_editor_can_set_the_reference(tmp_path):
    plates = [clip_frames(frame, 1)[0] for frame in range(SMILING - 80, SMILING, 16)]
    shots = [shoot(tmp_path, plates, reference=reference) for reference in (1, 5)]
    assert [shot.signatures.describe()["faces"][0]["references"] for shot in shots] == [[1], [5]]
    assert change(*(next(shot.render([3])).composite for shot in shots)).max() > 30


def test_a_blank_frame_is_passed_through_and_is_never_the_reference(tmp_path):
    plates = [actor()] * 4 + [np.zeros_like(actor())] + [actor()] * 4
    shot = shoot(tmp_path, plates)
    assert 5 not in shot.signatures.describe()["faces"][0]["references"]
    assert [frame.composite.max() < 8 for frame in frames_of(shot)] == [False] * 4 + [True] + [False] * 4
    with pytest.raises(FacecastError, match="reference frame 5"):
        shoot(tmp_path, plates, reference=5)


AWKWARD = {
    "small": lambda: (scene((actor(64), 700, 380), size=(960, 540)), (732, 412)),
    "dark": lambda: (scene((actor(), 100, 20)) // 9, (180, 100)),
    "sideways": lambda: (scene((np.rot90(actor()).copy(), 100, 20)), (180, 100)),
    "upside down": lambda: (scene((actor()[::-1, ::-1].copy(), 100, 20)), (180, 100)),
    "filling the frame": lambda: (actor(480)[110:370, 110:370].copy(), (130, 130)),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_an_awkward_face_is_found(tmp_path, kind):
    plate, place = AWKWARD[kind]()
    shot = shoot(tmp_path, [plate] * 3)
    landmarks = shot.renderer.layers[0].landmarks(1)
    assert (landmarks.min(0) + landmarks.max(0)) / 2 == pytest.approx(place, abs=10)
    assert matte(frames_of(shot)[0])[place[::-1]] == 255


def test_an_ear_is_not_taken_for_a_face(tmp_path, media):
    assert len(portrait_faces(media / "portraits" / "cc0_cameraman_profile.png")) == 1
    frowning = replace(
        job(tmp_path, []), driving=media / "clips" / "lp_crop_frown_warm.mp4", span=range(200, 300)
    )
    assert len(shot_faces(frowning)) == 1
