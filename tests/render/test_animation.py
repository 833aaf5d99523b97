"""How the portrait moves."""

from dataclasses import replace
from itertools import cycle
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from facecast.face.measures import eye_opening
from facecast.face.pose import head_pose, shape_of
from facecast.face.topology import IRISES, LOWER_LIP, UPPER_LIDS, UPPER_LIP
from facecast.imaging.geometry import Similarity, as_complex, cut_out
from facecast.models.keypoint import model as keypoint_model
from facecast.models.keypoint.network import Motion, Prediction
from facecast.render.shot import Shot
from facecast.tracking.detectors.faces import find_faces
from stage import SMILING, actor, astronaut, change, clip_frames, frames_of, job, matte, save, scene, shoot


def tilted(picture, degrees):
    return cut_out(
        picture,
        Similarity(len(picture) / 2 * np.exp(1j * np.radians(degrees)), len(picture) / 2 * (1 + 1j)),
        len(picture),
    )


def roll(picture):
    return np.degrees(np.angle(as_complex(head_pose(find_faces(picture[..., :3].copy())[0]).rotation[:, 0])))


class RigidNetwork:
    """Its keypoints are a face's landmarks, and it moves the whole source rigidly to meet them."""

    label = sha256 = "rigid"
    size, align_corners, batch_size, context, device = 128, False, 2, 0, torch.device("cpu")
    face_height, follows_landmarks = 0.5, False

    def describe(self, crops, landmarks):
        return Motion(landmarks[:, 27:48:2], torch.eye(2).expand(len(crops), 11, 2, 2))

    def encode(self, crop, motion):
        return SimpleNamespace(crop=crop, points=motion.points[0].numpy())

    def generate(self, source, motion, window=None):
        back = torch.tensor(
            np.array([Similarity.fit(points.numpy(), source.points).matrix() for points in motion.points])
        ).float()
        flow = torch.nn.functional.affine_grid(back, (len(back), 3, 128, 128), align_corners=False)
        image = torch.nn.functional.grid_sample(
            source.crop.expand(len(back), -1, -1, -1), flow, align_corners=False
        )
        return Prediction(image, flow, torch.full((len(back), 1, 128, 128), self.occlusion))

    occlusion = 0.3


@pytest.fixture
def network(monkeypatch):
    rigid = RigidNetwork()
    monkeypatch.setattr(keypoint_model, "open_network", lambda job: rigid)
    return rigid


@pytest.mark.parametrize("model", ["mesh", "fomm"])
def test_a_head_turn_is_applied_once(tmp_path, network, model):
    plates = [tilted(actor(240), degrees) for degrees in (0, 0, 6, 12, 18, 18, 18)]
    first, last = shoot(tmp_path, plates, model=model, reference=1, ema_alpha=1.0).render([1, 7])
    assert roll(plates[-1]) - roll(plates[0]) == pytest.approx(-18, abs=1.5)
    assert roll(last.composite) - roll(first.composite) == pytest.approx(-18, abs=2.5)
    assert change(tilted(last.composite, -18), first.composite)[matte(first) == 255].mean() < 8


def test_a_faint_occlusion_map_does_not_punch_holes_in_a_visible_face(tmp_path, network):
    network.occlusion = 0.04
    (frame,) = frames_of(shoot(tmp_path, [actor()], model="fomm"))
    assert matte(frame)[70:90, 70:90].min() == 255
    (frame,) = frames_of(shoot(tmp_path, [actor()], model="fomm", occlusion_threshold=0.5, shape=0.0))
    assert not matte(frame).any()


@pytest.mark.parametrize("points", ["coincident", "collinear", "random"])
@pytest.mark.parametrize("mode", ["motion-transfer", "animate"])
@pytest.mark.parametrize("hull", ["landmarks", "keypoints"])
def test_degenerate_keypoints_do_no_harm(tmp_path, finite_pixels, network, points, mode, hull):
    def describe(crops, landmarks):
        spread = {"coincident": (0, 0), "collinear": (1, 0), "random": (1, 1)}[points]
        noise = torch.rand(len(crops), 10, 2, generator=torch.Generator().manual_seed(len(crops)))
        return Motion((noise - 0.5) * torch.tensor(spread), torch.zeros(len(crops), 10, 2, 2))

    network.describe = describe
    shot = shoot(
        tmp_path, [actor(96)] * 3, save(tmp_path / "portrait.png", astronaut(96)), mode, "fomm", hull=hull
    )
    for frame in frames_of(shot):
        assert not change(frame.composite, astronaut(96) if mode == "animate" else actor(96))[
            matte(frame) == 0
        ].any()


@pytest.fixture(scope="module")
def performance(tmp_path_factory, sample_clip):
    """The actor's shape and the result's on frames with shut eyes and lips, a sideways look, and a smile."""
    shot = Shot(
        replace(job(tmp_path_factory.mktemp("performance"), []), driving=sample_clip, span=range(25, 330))
    )
    return {
        frame.number: [
            shape_of(find_faces(picture)[0])
            for picture in (clip_frames(frame.number, 1)[0], frame.composite[:, 270:630].copy())
        ]
        for frame in shot.render([35, 160, 240, SMILING])
    }


def test_blinks_close(performance):
    assert eye_opening(performance[35][1]).max() < 0.08
    assert eye_opening(performance[SMILING][1]).min() > 0.2


def test_lips_meet_and_part_as_the_actors_do(performance):
    gaps = np.array(
        [
            [(shape[LOWER_LIP] - shape[UPPER_LIP])[5, 1] for shape in performance[frame]]
            for frame in (35, SMILING)
        ]
    )
    assert gaps[0].max() < 0.015
    assert gaps[1, 1] == pytest.approx(gaps[1, 0], rel=0.3)


def test_gaze_follows(performance):
    gazes = np.array(
        [
            [(shape[IRISES, 0] - shape[UPPER_LIDS[:, [0, -1]], 0].mean(1)).mean() for shape in pair]
            for pair in performance.values()
        ]
    )[1:]
    assert np.corrcoef(gazes.T)[0, 1] > 0.8
    assert np.ptp(gazes[:, 1]) > 0.5 * np.ptp(gazes[:, 0])


def test_the_portrait_keeps_its_own_proportions(performance):
    own, (actors, result) = shape_of(find_faces(astronaut(240))[0]), performance[SMILING]
    middle = np.abs(own[:, :2]).max(1) < 0.3
    assert np.abs(result - own)[middle, :2].mean() < np.abs(actors - own)[middle, :2].mean()


TILT = (0, 0, 5, 10, 15, 15)


@pytest.mark.parametrize("model", ["mesh", "ria-net"])
def test_animate_turns_the_head_and_hair_over_a_still_background(tmp_path, sample_portrait, model):
    shot = shoot(
        tmp_path, [tilted(actor(240), degrees) for degrees in TILT], mode="animate", model=model, reference=1
    )
    first, last = shot.render([1, 6])
    moved = change(first.composite, last.composite)
    assert last.composite.shape == (512, 512, 3)
    assert roll(last.composite) - roll(first.composite) == pytest.approx(-15, abs=4)
    hair, flag, rocket = np.s_[25:60, 190:260], np.s_[:200, :90], np.s_[:250, 350:]
    assert moved[hair].mean() > 8
    assert not moved[flag].any() and not moved[rocket].any()


def test_animate_at_rest_is_the_portrait(tmp_path):
    portrait = astronaut(240)
    (frame,) = frames_of(
        shoot(tmp_path, [actor()], save(tmp_path / "p.png", portrait), "animate", head=0.0, expression=0.0)
    )
    assert change(frame.composite, portrait).mean() < 0.5


@pytest.mark.parametrize("form", ["16 bits", "opaque alpha", "half opacity"])
def test_animate_moves_the_person_alike_at_any_depth_and_opacity(tmp_path, form):
    plates, portrait = [tilted(actor(240), degrees) for degrees in TILT], astronaut(240)

    def last_frame(name, pixels, **settings):
        path = save(tmp_path / f"{name}.png", pixels)
        return next(shoot(tmp_path / name, plates, path, "animate", reference=1, **settings).render([6]))

    plain = last_frame("plain", portrait)
    wanted, mask = plain.composite.astype(float), matte(plain)
    if form == "16 bits":
        pixels = (frame := last_frame("deep", portrait * np.uint16(257))).composite / 257
    elif form == "opaque alpha":
        frame = last_frame("opaque", cv2.cvtColor(portrait, cv2.COLOR_RGB2RGBA))
        assert (frame.composite[..., 3] == 255).all()
        pixels = frame.composite[..., :3]
    else:
        pixels = (frame := last_frame("half", portrait, opacity=0.5)).composite
        wanted, mask = (wanted + portrait) / 2, mask / 2
    assert change(plain.composite, portrait).mean() > 5
    assert np.abs(pixels - wanted).mean() < 0.5
    assert np.abs(matte(frame) - mask.astype(float)).mean() < 1
    assert np.array_equal(pixels[matte(frame) == 0], portrait[matte(frame) == 0])


@pytest.mark.parametrize("model", ["mesh", "ria-net"])
def test_a_portraits_hull_is_its_face_and_nothing_else(tmp_path, model):
    portrait = save(tmp_path / "p.png", scene((astronaut(400), 200, 200), size=(800, 800)))
    (frame,) = frames_of(shoot(tmp_path, [actor(240)], portrait, "animate", model))
    assert cv2.connectedComponents(matte(frame, "hull"))[0] == 2


def test_animate_moves_the_portraits_alpha_and_hides_what_lay_under_it(tmp_path):
    alpha = cv2.ellipse(np.zeros((240, 240), np.uint8), (120, 115), (80, 100), 0, 0, 360, 255, -1)
    cutout = np.dstack([np.where(alpha[..., None], astronaut(240), np.uint8([0, 255, 0])), alpha])
    shot = shoot(
        tmp_path,
        [tilted(actor(240), degrees) for degrees in TILT],
        save(tmp_path / "p.png", cutout),
        "animate",
        reference=1,
    )
    first, last = (frame.composite.astype(int) for frame in shot.render([1, 6]))
    assert np.abs(first[..., 3] - alpha).mean() < 2
    assert np.abs(last[..., 3] - alpha).mean() > 6
    assert (last[..., 1] - last[..., 0]).max() < 40


@pytest.mark.parametrize("mode", ["face-replace", "animate"])
def test_the_refiner_takes_out_a_networks_own_flicker(tmp_path, network, mode):
    def flickering(source, motion, window=None, generate=network.generate):
        prediction = generate(source, motion)
        gains = torch.tensor([next(flicker) for _ in prediction.image]).view(-1, 1, 1, 1)
        return prediction._replace(image=prediction.image * gains)

    network.generate, swings = flickering, []
    for refiner in (False, True):
        flicker = cycle((0.9, 1.0))
        portrait = save(tmp_path / "portrait.png", astronaut())
        shot = shoot(tmp_path, [actor()] * 8, portrait, mode, "fomm", refiner=refiner, poisson=0.0)
        swings.append(
            np.abs(np.diff([frame.composite[75:90, 60:100].mean() for frame in frames_of(shot)])).mean()
        )
    assert swings[1] < 0.7 * swings[0]
