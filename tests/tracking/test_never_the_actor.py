"""Light, short shots and look-alike cuts must not show the actor, or change the wrong person."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from facecast.media.opening import open_footage
from facecast.media.pictures.stills import read_still
from facecast.render.shot import Shot
from stage import SMILING, actor, astronaut, clip_frames, job, matte, scene, shoot, statuses

LIGHTS = {
    "a flash": lambda step: 3 if step == 7 else 1,
    "red and blue in turns": lambda step: (1, 0.25, 0.2) if step // 2 % 2 else (0.2, 0.3, 1),
}


def assert_replaced_throughout(folder, plates, light):
    shot = shoot(
        folder,
        [
            (plate * np.float32(LIGHTS[light](step))).clip(0, 255).astype(np.uint8)
            for step, plate in enumerate(plates)
        ],
    )
    assert shot.inputs.analysis.cuts == []
    assert set(statuses(shot)) <= {"tracked", "bridged"}
    for frame in shot.render([7, 8, 9]):
        assert (matte(frame)[matte(frame, "hull") > 240] > 200).mean() > 0.85


@pytest.mark.parametrize("light", LIGHTS)
def test_a_change_of_light_is_no_cut(tmp_path, light):
    assert_replaced_throughout(tmp_path, clip_frames(SMILING, 14), light)


@pytest.mark.parametrize("light", LIGHTS)
def test_a_change_of_light_is_no_cut_on_a_dark_set(tmp_path, media, light):
    plates = open_footage(media / "clips" / "mead_1080p_happy.mp4").read(range(1, 15), 640)
    assert_replaced_throughout(tmp_path, plates, light)


@pytest.mark.parametrize(("length", "after"), [(1, 0), (2, 0), (1, 4), (2, 4)])
def test_a_shot_of_a_frame_or_two_is_replaced(tmp_path, length, after):
    hers, anothers = scene((actor(), 20, 20), shade=40), scene((astronaut(120), 220, 20), shade=200)
    shot = shoot(tmp_path, [hers] * 8 + [anothers] * 4 + [hers] * length + [anothers] * after)
    assert statuses(shot)[8:] == ["no-face"] * 4 + ["tracked"] * length + ["no-face"] * after
    assert matte(next(shot.render([13]))).max() == 255


@pytest.mark.parametrize("others", [5, 13])
def test_a_cut_between_people_who_are_framed_alike_is_found_on_its_frame(tmp_path, media, others):
    one, other = (
        cv2.resize(read_still(media / "london" / f"{who}_rest.jpg"), (384, 384)) for who in ("003", "005")
    )
    shot = shoot(tmp_path, [one] * 20 + [other] * others)
    assert shot.inputs.analysis.cuts == [21]
    assert statuses(shot) == ["tracked"] * 20 + ["no-face"] * others


def test_auto_is_the_most_prominent_whichever_part_is_rendered_first(tmp_path):
    lesser, lead = scene((astronaut(), 220, 20), shade=200), scene((actor(), 20, 20), shade=40)
    whole = job(tmp_path, [lesser] * 8 + [lead] * 24)
    assert statuses(Shot(replace(whole, span=range(1, 9)))) == ["tracked"] * 8
    assert statuses(Shot(whole)) == ["no-face"] * 8 + ["tracked"] * 24
