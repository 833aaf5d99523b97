"""The result has the actor's expression, and not the one that the portrait was photographed with."""

import numpy as np
import pytest
from facecast.compositing.stages.creases import CreasesFromRest
from facecast.core.spec.job import Face, Job
from facecast.face.brows import frown, knitting, with_whole_frown
from facecast.face.evidence import evident_moves
from facecast.face.measures import eye_opening, iris_offsets, mouth_opening
from facecast.face.pose import head_pose, mean_face, shape_of
from facecast.face.rig import face_rig
from facecast.face.topology import EYES, UPPER_LIP
from facecast.media.pictures.stills import read_still
from facecast.motion.head import angles_between
from facecast.render.shot import Shot
from facecast.tracking.detectors.faces import find_faces
from stage import actor, astronaut, change, frames_of, save, shoot

from recipes.london import sitters
from recipes.rig.__main__ import PARTED

GRAVE = 5
"""A frame of the sample clip. The sample portrait grins."""


def shape_in(picture):
    return shape_of(find_faces(picture[..., :3].copy())[0])


def mouth_width(picture):
    return np.ptp(shape_in(picture)[UPPER_LIP, 0])


def test_the_rig_reads_back_a_smile_on_an_unusual_face():
    rig = face_rig()
    rest = mean_face() + rig.identities[:4].sum(0) / 2
    smiling = rest + rig.moves(rig.named({"grin": 1.0}))
    left, before = (np.abs(shape - rest)[:, :2].mean() for shape in (rig.rest(smiling[None]), smiling))
    assert left < 0.4 * before


def test_unseen_sitters_smiles_are_taken_most_of_the_way_to_rest(media):
    ratios = []
    for sitter, _ in zip(sitters(media / "london", held_out=True), range(8), strict=False):
        rest, smile = (shape_of(photograph.landmarks)[:468] for photograph in sitter)
        errors = [
            np.abs(shape - rest)[UPPER_LIP, :2].mean() for shape in (face_rig().rest(smile[None]), smile)
        ]
        ratios.append(errors[0] / errors[1])
    assert np.mean(ratios) < 0.5


@pytest.mark.parametrize("model", ["mesh", "ria-net"])
def test_a_grin_is_not_carried_to_an_actor_who_never_smiles(tmp_path, model):
    plate, portrait = actor(320, GRAVE), astronaut(320)
    acted, kept = (
        frames_of(shoot(tmp_path, [plate], model=model, likeness=likeness))[0].composite
        for likeness in (0.5, 1.0)
    )
    middle = (mouth_width(plate) + mouth_width(portrait)) / 2
    assert mouth_width(plate) < mouth_width(portrait) - 0.05
    assert mouth_width(acted) < middle < mouth_width(kept)
    assert mouth_opening(shape_in(acted)) < PARTED


def test_in_animate_a_portrait_keeps_its_smile_unless_likeness_is_lowered(tmp_path):
    portrait = save(tmp_path / "p.png", astronaut(320))
    kept, lost = (
        frames_of(shoot(tmp_path, [actor(320, GRAVE)], portrait, "animate", likeness=likeness))[0].composite
        for likeness in (0.5, 0.0)
    )
    assert mouth_width(kept) == pytest.approx(mouth_width(astronaut(320)), abs=0.025)
    assert mouth_width(lost) < mouth_width(kept) - 0.03


def test_only_a_lowered_brow_is_lowered_further_and_the_eyes_stay():
    calm = np.vstack([mean_face(), mean_face()[EYES[0, :10]]])
    low_browed = calm + 0.7 * knitting()
    lowered = low_browed + np.pad(face_rig().moves(face_rig().named({"browDown": 1.0})), [(0, 10), (0, 0)])
    assert frown(low_browed) < 0.1
    assert np.array_equal(with_whole_frown(calm, head_pose(calm)), calm)
    moves = with_whole_frown(lowered, head_pose(lowered)) - lowered
    assert frown(lowered) > 0.5
    assert moves[[55, 285], 1].min() > 0.015
    assert np.abs(moves[EYES]).max() < 0.001


@pytest.mark.parametrize("mode", ["face-replace", "animate"])
def test_a_side_glance_moves_the_irises(tmp_path, media, mode):
    clip, portrait = (
        media / "clips" / "lp_crop_greenscreen_smile.mp4",
        media / "portraits" / "cc0_man_outdoor.png",
    )
    shot = Shot(Job(clip, tmp_path, (Face(portrait),), mode=mode, span=range(1, 21)))
    plates = [next(shot.inputs.footage.read(range(frame, frame + 1))) for frame in (1, 19)]
    actors, made = (
        np.diff([iris_offsets(shape_in(picture))[:, 0].mean() for picture in pictures])[0]
        for pictures in (plates, [frame.composite for frame in shot.render([1, 19])])
    )
    assert abs(actors) > 0.08
    assert made == pytest.approx(actors, rel=0.35)


def test_eyes_open_as_wide_as_the_actors(tmp_path, media):
    clip, portrait = (
        media / "clips" / "mead_1080p_dark_skin.mp4",
        media / "portraits" / "synthetic_older_man.jpg",
    )
    shot = Shot(Job(clip, tmp_path, (Face(portrait),), span=range(19, 21)))
    pictures = (
        read_still(portrait),
        next(shot.render([19])).composite,
        next(shot.inputs.footage.read(range(19, 20))),
    )
    own, made, actors = (eye_opening(shape_in(picture)).mean() for picture in pictures)
    assert made > (own + actors) / 2 > own + 0.05


def test_hair_turns_with_the_face(tmp_path):
    portrait = astronaut(320)
    landmarks = find_faces(portrait)[0]
    x, y = (landmarks[10, :2] + (landmarks[10, :2] - landmarks[9, :2]) * 0.6).astype(int)
    portrait[y - 3 : y + 4, x - 3 : x + 4] = 0, 0, 255
    path = save(tmp_path / "p.png", portrait)
    job = Job(None, tmp_path / "out", (Face(path, {"yaw": 20.0}),), mode="animate", span=range(1, 2))
    turned = frames_of(Shot(job))[0].composite
    mark = np.argwhere(turned[..., 2].astype(int) - turned[..., 0] > 150).mean(0)
    assert mark[1] - x > 0.04 * head_pose(landmarks).scale
    assert angles_between(head_pose(landmarks), head_pose(find_faces(turned)[0]))[1] > 8


def test_a_half_turned_face_at_rest_has_no_expression_and_a_smile_has(media):
    def size(name):
        (face,) = find_faces(read_still(media / "london_turned" / f"{name}_right45.jpg"))
        return np.abs(evident_moves(face[None])).max()

    rests, smiles = (
        [size(f"{who}_{name}") for who in ("016", "039", "101", "112")] for name in ("rest", "smile")
    )
    assert max(rests) < 0.005 and np.median(smiles) > 0.02


def test_the_edge_of_a_turned_actors_far_cheek_is_not_drawn_as_a_crease(tmp_path, media, monkeypatch):
    plate = read_still(media / "london_turned" / "024_rest_right45.jpg")
    (frame,) = frames_of(shoot(tmp_path, [plate]))
    monkeypatch.setattr(CreasesFromRest, "on_portrait", lambda self, actors, *shares: 0 * actors)
    (plain,) = frames_of(shoot(tmp_path / "plain", [plate]))
    assert (change(frame.composite, plain.composite) > 12).sum() < 120  # Those lines cover 400.
