from dataclasses import replace
from pathlib import Path

import checkpoints
import numpy as np
import pytest
import torch
from facecast.core.errors import FacecastError
from facecast.models.checkpoints.weights import Weights
from facecast.models.keypoint.blocks import Pyramid
from facecast.models.keypoint.network import Motion
from facecast.models.rianet.estimator import Estimator, EstimatorConfig
from facecast.models.rianet.guided import within_sight
from facecast.models.rianet.load import build
from facecast.models.rianet.model import RiaNet, RiaNetConfig
from facecast.models.rianet.parts import LAYOUTS, MIRROR, Anchors, schematic_face
from golden import seeded
from torch.nn import functional as F

TINY = EstimatorConfig(backbone_width=4, backbone_depth=1, token_width=16, heads=2, layers=2, window=3)
FACE = 0.4 * schematic_face() - torch.tensor([0, 0.1])


@pytest.fixture(scope="module")
def motrans():
    return build(Weights(checkpoints.seeded_parts("motrans"), {})).eval()


def test_motrans_weights_give_the_authors_outputs(motrans):
    golden = np.load(Path(seeded.__file__).with_name("motrans.npz"))
    images = torch.from_numpy(np.stack([seeded.image(index) for index in range(4)]))
    with torch.no_grad():
        # The added branches are at zero, so neither landmarks nor earlier frames may matter.
        motion = motrans.kp_detector(images, FACE.expand(4, -1, -1))
        source, driving = (Motion(*(x[[index]] for x in motion)) for index in (0, 3))
        image, field = motrans.generator(motrans.generator.encode(images[:1], source), driving)
        backbone = motrans.kp_detector.pre_feature(images[:1])
    ours = {
        "backbone": backbone[0, :, ::4, ::4],
        "kp_value": motion.points,
        "kp_jacobian": motion.jacobians,
        "prediction": image[0, :, ::3, ::3],
        "occlusion": field.occlusion,
    }
    for name, value in ours.items():
        assert np.abs(value.numpy().squeeze() - golden[name].squeeze()).max() < 1e-4, name
    assert motrans.label == "MoTrans weights"


def test_the_full_estimator_has_the_papers_size(motrans):
    count = sum(parameter.numel() for parameter in motrans.kp_detector.parameters())
    assert count == pytest.approx(13.57e6, rel=0.02)


def test_a_384_px_motrans_checkpoint_runs_without_skips():
    estimator = checkpoints.seeded_parts("motrans")["kp_detector"]
    estimator = estimator | {"transformer.pos_embedding": torch.zeros(1, 576, 192)}
    model = build(Weights({"kp_detector": estimator, "generator": checkpoints.tiny_parts()["generator"]}, {}))
    frame = torch.rand(1, 3, 384, 384)
    with torch.no_grad():
        motion = model.eval().kp_detector(frame)
        image, _ = model.generator(model.generator.encode(frame, motion), motion)
    assert image.shape == frame.shape
    assert not model.generator.config.skips


def test_a_motrans_checkpoint_with_a_missing_tensor_is_refused():
    parts = checkpoints.seeded_parts("motrans")
    estimator = {key: value for key, value in parts["kp_detector"].items() if "layers.11." not in key}
    with pytest.raises(RuntimeError, match=r"layers\.11\.attention"):
        build(Weights({"kp_detector": estimator, "generator": checkpoints.tiny_parts()["generator"]}, {}))


def trained_a_little(config=TINY):
    torch.manual_seed(0)
    estimator = Estimator(config, 32, 10).eval()
    for parameter in estimator.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return estimator


def test_motion_depends_on_exactly_the_context():
    estimator = trained_a_little()
    crops, landmarks = torch.rand(6, 3, 32, 32), FACE + 0.05 * torch.randn(6, 68, 2)
    with torch.no_grad():
        whole = estimator(crops, landmarks).points[4]
        enough, short = (estimator(crops[n:5], landmarks[n:5]).points[-1] for n in (4 - estimator.context, 3))
    assert torch.allclose(enough, whole, atol=1e-6)
    assert not torch.allclose(short, whole, atol=1e-4)


def test_a_still_moves_like_a_held_frame():
    estimator, crop = trained_a_little(), torch.rand(1, 3, 32, 32)
    with torch.no_grad():
        assert torch.allclose(
            estimator(crop).points[0], estimator(crop.repeat(3, 1, 1, 1)).points[2], atol=1e-6
        )


def test_anchored_weights_say_that_they_need_a_face():
    with pytest.raises(FacecastError, match="crop=face"):
        Estimator(replace(TINY, anchored=True), 32, 10)(torch.rand(1, 3, 32, 32))


@pytest.mark.parametrize("parts", LAYOUTS)
def test_parts_follow_an_affine_map_of_the_face(parts):
    linear, shift = torch.tensor([[0.4, -0.2], [0.1, 0.5]]), torch.tensor([0.2, -0.1])
    before, after = Anchors(parts)(schematic_face()), Anchors(parts)(schematic_face() @ linear.T + shift)
    assert torch.allclose(after.anchors, before.anchors @ linear.T + shift, atol=1e-5)
    assert torch.allclose(after.affines, linear.expand(parts, 2, 2), atol=1e-5)
    assert torch.allclose(after.covariances, linear @ before.covariances @ linear.T, atol=1e-5)


def test_mirroring_swaps_each_landmark_with_its_twin():
    face = schematic_face()
    assert torch.allclose(face[list(MIRROR)] * torch.tensor([-1, 1]), face, atol=1e-6)


def test_an_untrained_guided_network_moves_the_face_and_holds_the_background():
    generator = replace(checkpoints.TINY_GENERATOR, size=128, skips=True, align_corners=False)
    generator = replace(generator, motion=replace(generator.motion, keypoints=31, stride=1))
    model = RiaNet(RiaNetConfig(replace(TINY, anchored=True), generator, True, Pyramid(0, 0, 0)), "").eval()
    frame, face, shift = torch.rand(1, 3, 128, 128), 0.5 * FACE[None], torch.tensor([0.05, -0.02])
    with torch.no_grad():
        source = model.generator.encode(frame, model.kp_detector(frame, face))
        image, field = model.generator(source, model.kp_detector(frame, face + shift))
    sampled = F.grid_sample(field.flow.permute(0, 3, 1, 2), (face + shift)[None], align_corners=False)
    assert torch.allclose(sampled[0, :, 0].T, face[0], atol=3e-3)
    assert (image - frame)[..., 2:16, 2:16].abs().max() < 0.04


def test_a_profile_turns_only_as_far_as_it_can_be_seen():
    def turned(sine):
        face = schematic_face()
        relief = (1 - face[:, 0].square()).clamp(min=0).sqrt()
        x = face[:, 0] * (1 - sine**2) ** 0.5 + relief * sine
        return Motion(*Anchors(31)(torch.stack([x, face[:, 1]], dim=-1)[None])[:2])

    front, profile = turned(0), turned(0.9)
    for pose in (turned(0.4), profile):
        assert torch.allclose(within_sight(front, pose).points, pose.points)
    nose = list(LAYOUTS[31]).index("nose tip")
    assert 0.4 < within_sight(profile, front).points[0, nose, 0] < 0.8 < profile.points[0, nose, 0]
