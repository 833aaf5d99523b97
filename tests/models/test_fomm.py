"""The networks against the authors' outputs, and the fast form against the plain one."""

import copy
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from checkpoints import TINY_DETECTOR, TINY_GENERATOR, seeded_parts, seeded_state
from facecast.models.acceleration import convolution, rewrite, winograd
from facecast.models.acceleration.taps import Taps
from facecast.models.acceleration.threads import in_pairs
from facecast.models.acceleration.warp import TableWarp
from facecast.models.checkpoints.loading import Fomm
from facecast.models.checkpoints.weights import Weights
from facecast.models.keypoint.blocks import ConvBlock, Pyramid, Reduce, UpBlock
from facecast.models.keypoint.coordinates import FeatureWarp, coordinate_grid, inverse
from facecast.models.keypoint.detector import Detector
from facecast.models.keypoint.generator import Generator, GeneratorConfig
from facecast.models.keypoint.network import Motion
from facecast.models.keypoint.runtime import Runtime
from facecast.models.rianet.load import build
from golden import seeded
from torch import nn
from torch.testing import assert_close

GOLDEN = Path(seeded.__file__).parent
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def images():
    return torch.stack([torch.from_numpy(seeded.image(index)) for index in range(4)])


def golden(name):
    return {key: torch.from_numpy(value) for key, value in np.load(GOLDEN / f"{name}.npz").items()}


def agree(actual, expected, within=1e-4):
    assert_close(actual, expected, rtol=0, atol=within, check_stride=False)


def frames(motion, start, stop):
    return Motion(motion.points[start:stop], motion.jacobians[start:stop])


def relative_motion(expected):
    return Motion(expected["relative_value"][None], expected["relative_jacobian"][None])


def with_seeded_weights(module):
    module.load_state_dict(seeded_state(module))
    return module.eval()


def running(model):
    return Runtime(model.kp_detector, model.generator, model.label, "", CPU)


@pytest.fixture(scope="module")
def fomm():
    return running(Fomm(Weights(seeded_parts(), {}), "seeded"))


@pytest.mark.parametrize(("convention", "align_corners"), [("corners", True), ("centres", False)])
def test_the_plain_networks_give_the_authors_outputs(images, convention, align_corners):
    expected = golden("fomm")
    motion = Fomm(Weights(seeded_parts(), {}), "seeded").eval().kp_detector(images)
    agree(motion.points, expected["kp_value"])
    agree(motion.jacobians, expected["kp_jacobian"])

    generator = Generator(GeneratorConfig(align_corners=align_corners)).eval()
    generator.load_state_dict(seeded_parts()["generator"])
    image, field = generator(generator.encode(images[:1], frames(motion, 0, 1)), relative_motion(expected))
    agree(image[0, :, ::3, ::3], expected[f"{convention}_prediction"])
    agree(field.flow[0], expected[f"{convention}_flow"])
    agree(field.occlusion[0, 0], expected[f"{convention}_occlusion"])


def test_the_fast_form_gives_the_authors_outputs(fomm, images):
    expected = golden("fomm")
    motion = fomm.describe(images, None)
    agree(motion.points, expected["kp_value"])
    agree(motion.jacobians, expected["kp_jacobian"])

    prediction = fomm.generate(fomm.encode(images[:1], frames(motion, 0, 1)), relative_motion(expected))
    agree(prediction.image[0, :, ::3, ::3], expected["corners_prediction"])
    agree(prediction.flow[0], expected["corners_flow"])
    agree(prediction.occlusion[0, 0], expected["corners_occlusion"])


def test_the_fast_form_of_motrans_gives_the_authors_outputs(images):
    expected = golden("motrans")
    network = running(build(Weights(seeded_parts("motrans"), {})))
    motion = network.describe(images, None)
    agree(motion.points, expected["kp_value"])
    agree(motion.jacobians, expected["kp_jacobian"])
    prediction = network.generate(network.encode(images[:1], frames(motion, 0, 1)), frames(motion, 3, 4))
    agree(prediction.image[0, :, ::3, ::3], expected["prediction"])


def test_a_frame_does_not_depend_on_its_batch(fomm, images):
    motion = fomm.describe(images, None)
    source = fomm.encode(images[:1], frames(motion, 0, 1))
    window = slice(70, 200), slice(90, 170)
    together = fomm.generate(source, motion, window).image[2]
    alone = fomm.generate(source, frames(motion, 2, 3), window).image[0]
    agree(alone[:, *window], together[:, *window], within=1e-5)


@pytest.mark.parametrize("skips", [False, True])
@pytest.mark.parametrize(
    "window", [np.s_[61:190, 75:181], np.s_[0:3, 250:256], np.s_[128:129, 127:128], np.s_[:, :]]
)
def test_a_window_holds_the_pixels_of_the_whole(images, skips, window):
    generator = with_seeded_weights(Generator(replace(TINY_GENERATOR, skips=skips, residual_blocks=2)))
    motion = with_seeded_weights(Detector(TINY_DETECTOR))(images[:2])
    source = generator.encode(images[:1], frames(motion, 0, 1))
    whole, field = generator(source, frames(motion, 1, 2))
    agree(generator.decode(source, field, window)[..., *window], whole[..., *window], within=1e-5)


@pytest.mark.parametrize("onednn", [True, False])
@pytest.mark.parametrize(
    "layer",
    [
        ConvBlock(64, 80),
        ConvBlock(5, 7),
        UpBlock(64, 16),
        UpBlock(6, 5),
        UpBlock(1024, 272),
        Reduce(4),
        nn.Conv2d(9, 3, 7, padding=3),
        nn.Conv2d(9, 11, 7, padding=3),
        nn.Conv2d(9, 5, 7, padding=3),
        nn.Conv2d(9, 1, 3, padding=1, bias=False),
        nn.Conv2d(64, 64, 3, stride=2, padding=1),
        nn.Conv2d(64, 64, 3),
        nn.Conv2d(64, 64, 3, padding="same"),
        nn.Conv2d(64, 64, 3, padding=2, dilation=2),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_a_rewritten_layer_equals_the_plain_one_at_any_size(layer, onednn, monkeypatch):
    if not onednn:
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    monkeypatch.setattr(winograd, "LARGEST_OUTPUT", 4000)  # so that the tallest image goes in halves
    plain = with_seeded_weights(nn.Sequential(layer))
    fast = copy.deepcopy(plain)
    rewrite.accelerate(fast)
    inputs = next((module.in_channels for module in plain.modules() if isinstance(module, nn.Conv2d)), 3)
    for batch, height, width in [(1, 7, 12), (2, 13, 6), (1, 3, 3)]:
        features = torch.randn(batch, inputs, height, width, generator=torch.Generator().manual_seed(0))
        agree(fast(features), plain(features))


@pytest.mark.parametrize("scale", [1, 2])
def test_the_taps_equal_a_convolution(scale):
    plain = with_seeded_weights(nn.Conv2d(6, 5, 3, padding=1))
    fast = Taps(plain.weight.detach(), plain.bias.detach(), scale)
    for shape in [(1, 6, 1, 1), (3, 6, 2, 5), (2, 6, 9, 8)]:
        features = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        agree(fast(features), plain(nn.functional.interpolate(features, scale_factor=scale)))


@pytest.mark.skipif(not convolution.has_onednn(CPU), reason="needs oneDNN")
def test_only_wide_layers_are_tiled():
    def tiled(width):
        generator = Generator(replace(TINY_GENERATOR, encoder=Pyramid(width, width, 2)))
        rewrite.accelerate(generator)
        return any(isinstance(layer, winograd.Winograd) for layer in generator.modules())

    assert tiled(64)
    assert not tiled(32)


@pytest.mark.parametrize("align_corners", [True, False])
def test_the_table_warp_equals_grid_sample(align_corners):
    random = torch.Generator().manual_seed(0)
    source = torch.randn(1, 32, 9, 14, generator=random)
    flow = torch.randn(2, 5, 7, 2, generator=random)  # a third of it lies outside
    agree(TableWarp(align_corners)(source, flow), FeatureWarp(align_corners)(source, flow), within=1e-5)


def test_the_background_follows_its_affine(images):
    generator = with_seeded_weights(Generator(TINY_GENERATOR))
    generator.dense_motion_network.mask.bias[0] = 100
    motion = with_seeded_weights(Detector(TINY_DETECTOR))(images[:1])
    affine = torch.tensor([[0.9, -0.1, 0.2], [0.3, 1.1, -0.05]])
    _, field = generator(generator.encode(images[:1], motion), motion, affine[None])
    agree(field.flow[0], coordinate_grid(field.masks) @ affine[:, :2].T + affine[:, 2])


def test_the_inverse_is_exact_for_mirrored_jacobians():
    matrices = torch.tensor([[[5.0, 1.0], [2.0, -5.2]], [[0.02, 0.0], [0.01, 0.03]]])
    assert_close(inverse(matrices), torch.linalg.inv(matrices))


@pytest.mark.parametrize("jacobian", [[[0.0, 0.0], [0.0, 0.0]], [[1.0, 2.0], [2.0, 4.0]]])
def test_singular_jacobians_on_collinear_keypoints_give_a_finite_picture(images, jacobian):
    parts = with_seeded_weights(Detector(TINY_DETECTOR)), with_seeded_weights(Generator(TINY_GENERATOR))
    network = Runtime(*parts, "tiny", "", CPU)
    source = network.encode(images[:1], network.describe(images[:1], None))
    line = torch.linspace(-0.5, 0.5, 10)[None, :, None].expand(1, 10, 2)
    prediction = network.generate(source, Motion(line, torch.tensor(jacobian).expand(1, 10, 2, 2)))
    assert all(tensor.isfinite().all() for tensor in prediction)


def test_frames_in_pairs_keep_their_order_and_share_the_threads():
    meeting, before = threading.Barrier(2, timeout=30), torch.get_num_threads()

    def work(item):
        meeting.wait()  # It passes only if two run at once.
        return item, torch.get_num_threads()

    try:
        torch.set_num_threads(4)
        assert in_pairs(work, "abcd") == [(item, 2) for item in "abcd"]
    finally:
        torch.set_num_threads(before)
