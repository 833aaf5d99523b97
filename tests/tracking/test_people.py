"""A person is who they are, however the footage is cut; and what cannot be replaced is said, or hidden."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from facecast.cli import main
from facecast.core.errors import FacecastError
from facecast.core.spec.job import Face
from facecast.jobs.run import run
from facecast.media.opening import open_footage
from facecast.output import analysing
from facecast.render.coverage import Coverage
from facecast.render.shot import Shot
from facecast.tracking.analysis import Analysis
from facecast.tracking.people import number_people
from facecast.tracking.scan import scan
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
    scene,
    shoot,
    statuses,
)


def analyse(images):
    frames, size = range(1, len(images) + 1), images[0].shape[1::-1]
    analysis = Analysis([scan(images, frames, frames, size)], size, [frames], read=None)
    analysis.people = number_people(analysis.tracklets, analysis.cuts, frames)
    return analysis


def clip(media, name, frames, side=360):
    return list(open_footage(media / "clips" / name).read(frames, side))


def test_a_choice_outlasts_any_trim(tmp_path):
    alone, both = scene((actor(120), 10, 40)), scene((actor(120), 10, 40), (astronaut(190), 200, 5))
    whole = job(tmp_path, [alone] * 25 + [both] * 12, face=1)
    (before,) = Shot(whole).render([33])
    for settings in ({"face": 1}, {}):
        trimmed = Shot(replace(whole, span=range(31, 38), faces=(Face(whole.faces[0].portrait, settings),)))
        assert np.array_equal(next(trimmed.render([33])).composite, before.composite)
    assert centre(before)[0] < 140
    afresh = Shot(replace(whole, span=range(31, 38), output=tmp_path / "afresh"))
    assert centre(next(afresh.render([33])))[0] > 200, "The nearer person is the more prominent there"


def test_a_shot_that_grows_keeps_its_reference_and_its_frames(tmp_path, monkeypatch):
    whole = job(tmp_path, [plate[::2, ::2] for plate in clip_frames(SMILING - 40, 60)])
    first = Shot(replace(whole, span=range(25, 31)))
    made = [(first.signature(frame.number), frame.composite) for frame in frames_of(first)]
    scanned, scan = [], analysing.scan
    monkeypatch.setattr(analysing, "scan", lambda *given: scanned.append(given[2]) or scan(*given))
    Shot(replace(whole, span=range(26, 29)))
    assert scanned == []
    grown = Shot(whole)
    assert scanned == [range(1, 13), range(43, 61)]
    assert statuses(grown) == ["tracked"] * 60 and len(grown.inputs.analysis.people) == 1
    assert grown.signatures.describe() == first.signatures.describe()
    for (signature, before), frame in zip(made, grown.render(range(25, 31)), strict=True):
        assert grown.signature(frame.number) == signature
        assert change(before, frame.composite).max() <= 1


def test_the_analysis_follows_the_tracker_and_not_the_version(tmp_path, monkeypatch):
    made = job(tmp_path, [actor()] * 3)
    signature = Shot(made).signature(1)
    monkeypatch.setattr("facecast.__version__", "9.9")
    assert Shot(made).signature(1) == signature and len([*made.output.glob("**/scan-*.npz")]) == 1
    monkeypatch.setattr(analysing, "REVISION", -1)
    assert Shot(made).signature(1) != signature and len([*made.output.glob("**/scan-*.npz")]) == 2


def test_stored_landmarks_are_those_that_were_found(tmp_path):
    plates = [plate[::2, ::2] for plate in clip_frames(SMILING, 4)]
    (found,), (stored,) = analyse(plates).tracklets, shoot(tmp_path, plates).inputs.analysis.tracklets
    assert np.abs([stored.landmarks[index] for index in range(4)] - found.landmarks).max() <= 1 / 127


def test_a_dissolve_between_two_speakers_gives_two_people(media):
    one, other = (clip(media, name, range(1, 51)) for name in ("grid_bbaf2n.mpg", "grid_swiz3n.mpg"))
    shares = np.clip((np.arange(50) - 25) / 12 + 0.5, 0, 1)
    analysis = analyse(
        [cv2.addWeighted(a, 1 - share, b, share, 0) for a, b, share in zip(one, other, shares, strict=True)]
    )
    (before,), (after,) = sorted(analysis.people, key=lambda person: person[0].first)
    assert (before.first, after.frames.stop) == (1, 51) and before.frames.stop == after.first
    assert analysis.cuts == [pytest.approx(26, abs=2)]


def test_someone_who_dissolves_away_is_absent_and_not_exposed(tmp_path):
    hers, anothers = scene((actor(), 60, 20), shade=40), scene((astronaut(140), 200, 30), shade=150)
    shares = np.clip((np.arange(56) - 20) / 14 + 0.5, 0, 1)
    shot = shoot(
        tmp_path,
        [cv2.addWeighted(hers, 1 - share, anothers, share, 0) for share in shares],
        when_lost="plate",
    )
    first, second = sorted(shot.renderer.people(), key=lambda person: person.number)
    assert (first.replaced, second.replaced) == (True, False)
    (exposed,), (absent,) = first.exposed, first.absent
    assert len(exposed) <= 14 and (absent.start == 1 or absent.stop == 57)


def test_a_jump_cut_on_a_dark_set_keeps_one_person_fully_covered(tmp_path, media):
    night = clip(media, "lp_crop_night_moving.mp4", range(1, 61, 4), 200)
    plates = [scene((plate, 20, 0), shade=6) for plate in night[:7]]
    plates += [scene((cv2.resize(plate, (150, 150)), 230, 40), shade=6) for plate in night[8:]]
    shot = shoot(tmp_path, plates)
    assert (shot.inputs.analysis.cuts_in(shot.frames), len(shot.inputs.analysis.people), statuses(shot)) == (
        [8],
        1,
        ["tracked"] * 14,
    )
    assert [matte(frame).max() for frame in shot.render([6, 7, 8, 9])] == [255] * 4


def test_a_jump_that_hardly_changes_the_picture_is_a_cut(tmp_path):
    wall = np.random.default_rng(0).integers(0, 60, (9, 16, 3), np.uint8).repeat(40, 0).repeat(40, 1)
    plates = [wall.copy() for _ in range(10)]
    for index, plate in enumerate(plates):
        left = 20 if index < 5 else 140
        plate[20:110, left : left + 90] = actor(90) // 3
    shot = shoot(tmp_path, plates)
    assert (shot.inputs.analysis.cuts_in(shot.frames), statuses(shot)) == ([6], ["tracked"] * 10)


def test_absent_and_exposed_are_told_apart_for_each_person(tmp_path, sample_portrait, capsys):
    hers, anothers = scene((actor(), 120, 20), shade=40), scene((astronaut(), 220, 20), shade=200)
    one = job(tmp_path, [hers] * 6 + [anothers] * 4)
    summary = run(replace(one, faces=(Face(sample_portrait), Face(sample_portrait))))
    assert summary.people == [
        Coverage(1, True, [], [], [range(7, 11)]),
        Coverage(2, True, [], [], [range(1, 7)]),
    ]
    assert main(["render", str(sample_portrait), str(one.driving), "-o", str(one.output)]) == 0
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "Face 1 is absent on frames 7-10",
        "Face 2 has no portrait, and is in view on frames 7-10",
    ]


def test_the_editor_can_say_that_two_are_one(tmp_path):
    hers, anothers = scene((actor(), 20, 20), shade=40), scene((astronaut(), 220, 20), shade=200)
    apart, joined = (shoot(tmp_path, [hers] * 5 + [anothers] * 4, same_faces=same) for same in ("", "2"))
    assert statuses(joined) == ["tracked"] * 9 and joined.renderer.people() == [Coverage(1, True, [], [], [])]
    assert [apart.signature(number) == joined.signature(number) for number in (5, 6)] == [True, False]
    together = [scene((actor(), 20, 20), (astronaut(), 220, 20))] * 3
    with pytest.raises(FacecastError, match="cannot be one person"):
        shoot(tmp_path / "together", together, same_faces="2")


def test_force_keeps_the_face_on_up_to_where_it_is_lost(tmp_path):
    plates = [scene((actor(), 120, 20)) for _ in range(9)]
    for plate in plates[6:]:
        plate[40:165, 145:255] = (60, 90, 140)
    usual, forced = (shoot(tmp_path, plates, force=force, when_lost="plate") for force in (0.0, 1.0))
    assert (statuses(usual)[4:6], statuses(forced)[4:6]) == (["faded"] * 2, ["tracked"] * 2)
    assert matte(next(forced.render([6]))).max() == 255


def test_blur_covers_a_face_that_is_lost_in_view(tmp_path):
    plates = [scene((actor(), 120, 20)) for _ in range(16)]
    speckle = np.random.default_rng(0).integers(-25, 26, (110, 100, 1))
    for plate in plates[6:]:  # The tracker loses her, though she is still there.
        plate[45:155, 150:250] = (cv2.blur(plate[45:155, 150:250], (45, 45)) + speckle).clip(0, 255)
    plain, hidden = shoot(tmp_path, plates, when_lost="plate"), shoot(tmp_path, plates)
    assert plain.renderer.people() == [Coverage(1, True, [range(5, 17)], [], [])]
    assert hidden.renderer.people() == [Coverage(1, True, [], [range(7, 17)], [])]
    assert [plain.signature(number) == hidden.signature(number) for number in (2, 5, 9)] == [
        True,
        False,
        False,
    ]
    for frame in hidden.render([7, 9, 16]):
        plate, face = plates[frame.number - 1], (slice(55, 150), slice(160, 240))
        detail = [cv2.Laplacian(picture, cv2.CV_32F)[face].std() for picture in (frame.composite, plate)]
        assert detail[0] < 0.15 * detail[1] and matte(frame)[face].min() == 255
        assert not change(frame.composite, plate)[matte(frame) == 0].any() and not matte(frame).all()


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("feat_hands_over_face.mp4", range(1, 121)),
        ("intel_hand_over_mouth.mkv", range(1, 64)),
        ("lp_crop_frown_warm.mp4", range(190, 311)),
    ],
)
def test_hands_and_grimaces_make_no_cut_and_no_second_person(media, name, frames):
    analysis = analyse(clip(media, name, frames, 480))
    assert (analysis.cuts, len(analysis.people)) == ([], 1)
