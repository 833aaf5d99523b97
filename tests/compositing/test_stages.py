"""Each stage of the compositing chain against an independent answer."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from exact_poisson import exact_blend
from facecast.compositing.stages import grain
from facecast.compositing.stages.colour_correction import colour_correction
from facecast.compositing.stages.hull_mask import Hull, shrunk
from facecast.compositing.stages.occlusion_mask import combined_mask, occlusion_mask
from facecast.compositing.stages.poisson_blending import poisson_correction
from facecast.face import atlas
from facecast.imaging.geometry import Pose, Similarity
from facecast.imaging.grid import Grid
from facecast.imaging.raster import interpolate_triangles
from facecast.imaging.tensors import block_means, blur_slightly, resize, sample
from facecast.imaging.transfer import quantised
from facecast.models.keypoint.motion import pose_distances, relative, size_ratio, smoothed, weighted
from facecast.models.keypoint.network import Motion
from facecast.tracking.detectors.faces import find_faces
from scipy import ndimage, signal
from stage import actor, astronaut


def planes(picture):
    return torch.from_numpy(picture).permute(2, 0, 1).float()


def ellipse(side, x=0.5, y=0.5):
    mask = np.zeros((side, side), np.uint8)
    return cv2.ellipse(mask, (int(x * side), int(y * side)), (side // 5, side // 4), 0, 0, 360, 1, -1) > 0


@pytest.mark.parametrize("side", [96, 331])
@pytest.mark.parametrize("shape", ["inside", "holed", "left edge", "corner"])
def test_poisson_agrees_with_a_sparse_direct_solve(side, shape):
    face, plate, inside = planes(astronaut(side)), planes(actor(side)), ellipse(side)
    if shape == "holed":
        inside[side // 2 : side // 2 + side // 10, side // 2 :] = False
    cut = {"left edge": np.s_[:, side // 2 :], "corner": np.s_[: side // 2, : side // 2]}.get(
        shape, np.s_[:, :]
    )
    face, plate, inside = face[:, *cut], plate[:, *cut], inside[cut]

    blend = (
        face + poisson_correction(face[None], plate[None], torch.from_numpy(inside)[None, None].float())[0]
    ).numpy()

    error = np.abs(blend - exact_blend(face.numpy(), plate.numpy(), inside))
    assert error[:, inside].mean() < 0.5
    assert error[:, ~inside].max() < 1e-3


@pytest.mark.parametrize(
    ("pixels", "level", "corrected"), [(49, 1.0, False), (50, 1.0, True), (99, 0.04, False)]
)
def test_a_small_or_faint_mask_is_left_to_alpha_blending(pixels, level, corrected):
    mask = torch.zeros(1, 30, 30)
    mask[0, 10:20, 10:20] = (torch.arange(100) < pixels).view(10, 10) * level
    correction = poisson_correction(torch.zeros(1, 3, 30, 30), torch.ones(1, 3, 30, 30), mask[None])[0]
    assert correction[:, 12, 15].tolist() == pytest.approx([float(corrected)] * 3, abs=1e-3)


def test_colour_correction_gives_the_plates_mean_and_deviation():
    face, plate, inside = planes(astronaut()) / 255, planes(actor()) / 255, torch.from_numpy(ellipse(160))
    tone = colour_correction(face[None], plate[None], inside[None, None].float(), 1.0)
    corrected, wanted = tone(face[None])[0][:, inside].numpy(), plate[:, inside].numpy()
    assert corrected.mean(1) == pytest.approx(wanted.mean(1), abs=1e-4)
    assert corrected.std(1) == pytest.approx(wanted.std(1), abs=1e-4)


def test_colour_correction_needs_a_hundred_pixels():
    mask = (torch.arange(160 * 160) < 99).view(1, 1, 160, 160).float()
    gain, offset = colour_correction(planes(astronaut())[None], planes(actor())[None], mask, 1.0)
    assert (gain == 1).all() and (offset == 0).all()


def test_the_hull_mask_is_a_shrunk_and_blurred_polygon():
    corners = np.array([(20, 20), (120, 20), (120, 120), (20, 120)], float)
    mask = Hull(shrunk(corners, 0.8), 6, 0).masks(Grid.over(np.s_[0:140, 0:140]))[0]
    square = np.zeros((140, 140))
    square[30:110, 30:110] = 1
    assert np.abs(mask - ndimage.gaussian_filter(square, 6)).max() < 0.025


def test_the_occlusion_and_combined_masks_follow_their_equations():
    occlusion = np.tile(np.linspace(0, 0.4, 80), (80, 1))
    hull = 0.8 * ndimage.gaussian_filter(ellipse(80).astype(float), 3)
    passed = ndimage.gaussian_filter((occlusion > 0.15).astype(float), 3)
    combined = ndimage.gaussian_filter(hull * passed, 2)

    mask = occlusion_mask(torch.tensor(occlusion)[None, None].float(), 0.15, 3)

    assert np.abs(mask[0].numpy() - passed).max() < 1e-3
    result = combined_mask(torch.tensor(hull)[None, None].float(), mask, 2)
    assert np.abs(result[0].numpy() - combined / combined.max()).max() < 1e-3


def random_motion(*frames):
    generator = torch.Generator().manual_seed(0)
    return Motion(
        torch.rand(*frames, 10, 2, generator=generator), torch.randn(*frames, 10, 2, 2, generator=generator)
    )


def ema(series, alpha):
    return signal.lfilter([alpha], [1, alpha - 1], series, axis=0, zi=(1 - alpha) * series[:1])[0]


@pytest.mark.parametrize("alpha", [0.3, 0.6, 1.0])
def test_smoothing_is_the_recursive_average_run_once_or_both_ways(alpha):
    motion, frames = random_motion(80), range(1, 81)
    for index, series in enumerate(part.numpy() for part in motion):
        causal = np.array([smoothed(motion, frames, frame, alpha, True)[index] for frame in frames])
        centred = np.array([smoothed(motion, frames, frame, alpha, False)[index] for frame in frames])
        assert np.abs(causal - ema(series, alpha)).max() < 1e-3
        assert np.abs(centred - ema(ema(series, alpha)[::-1], alpha)[::-1])[:50].max() < 1e-3


def test_relative_motion_matches_the_authors():
    golden = np.load(Path(__file__).parents[1] / "golden" / "fomm.npz")
    source, reference, _, driving = map(
        Motion, *(torch.tensor(golden[key]) for key in ("kp_value", "kp_jacobian")), strict=True
    )
    points, jacobians = relative(source, reference, driving, size_ratio(source, reference))
    assert np.abs(points.numpy() - golden["relative_value"]).max() < 1e-4
    assert np.abs(jacobians.numpy() - golden["relative_jacobian"]).max() < 1e-4


def test_head_and_expression_strengths_part_the_rigid_motion_from_the_rest():
    source, turn = random_motion(), Similarity(np.exp(0.4j), 0.1 + 0.2j)
    matrix = torch.tensor(turn.matrix()[:, :2]).float()
    turned = Motion(torch.tensor(turn(source.points.numpy())).float(), matrix @ source.jacobians)
    for strengths, wanted in (((0, 1), source), ((1, 0), turned), ((1, 1), turned)):
        torch.testing.assert_close(weighted(source, turned, *strengths), wanted)


def test_the_best_frame_is_the_nearest_in_shape_wherever_it_lies():
    points = random_motion(20).points.numpy()
    assert pose_distances(points, 0.5 * points[13] + 0.3).argmin() == 13


def test_alignment_recovers_a_known_transform():
    points, angle = np.random.default_rng(0).normal(size=(10, 3)), np.radians(25)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    fitted = Similarity.fit(points[:, :2], 1.7 * points[:, :2] @ rotation.T + (30, -4))
    assert fitted.matrix() == pytest.approx(np.column_stack([1.7 * rotation, (30, -4)]))

    turn = cv2.Rodrigues(np.array([0.2, -0.5, 0.1]))[0]
    pose = Pose.fit(points, 3 * points @ turn.T + (1, 2, 3))
    assert (pose.rotation, pose.scale, pose.shift) == (
        pytest.approx(turn),
        pytest.approx(3),
        pytest.approx([1, 2, 3]),
    )


def test_triangles_cover_each_pixel_centre_with_its_linear_value():
    corners = np.array([[(-3, 1), (17.2, 2.3), (4.1, 14.8)], [(17.2, 2.3), (19, 18), (4.1, 14.8)]])
    canvas = interpolate_triangles(corners, corners @ [[2.0], [-3.0]], 16, 16, np.nan)[0]
    outline = np.float32([(-3, 1), (17.2, 2.3), (19, 18), (4.1, 14.8)])
    for y, x in np.ndindex(16, 16):
        inside = cv2.pointPolygonTest(outline, (x + 0.5, y + 0.5), False) > 0
        assert canvas[y, x] == pytest.approx(2 * x - 3 * y - 0.5 if inside else np.nan, abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    "operation",
    [
        lambda image: resize(image, 50, 77),
        lambda image: sample(image, 2.4 * image[:, :2, :20] - 1.2),
        lambda image: sample(image[:1], 2.4 * image[:, :2, :20] - 1.2),
        lambda image: blur_slightly(image, 1.3),
        lambda image: block_means(image, 8),
        lambda image: quantised(1.2 * image - 0.1, np.dtype(np.uint8)),
    ],
    ids=["resize", "sample", "sample one", "blur", "block means", "quantise"],
)
def test_opencv_on_the_cpu_gives_what_torch_gives_other_devices(operation, monkeypatch):
    image = torch.rand(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    short_cut = operation(image)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    torch.testing.assert_close(short_cut, operation(image), atol=1e-5, rtol=0)


def test_an_atlas_of_the_landmarks_own_places_is_a_plain_grid():
    centres = np.linspace(-1, 1, 2 * atlas.FINE_SIZE + 1)[1::2]
    spread = atlas.spread(atlas.layout(), atlas.FINE_SIZE)
    assert np.abs(spread - np.meshgrid(centres, centres)).max() < 1e-4


def test_a_known_blur_is_measured_and_split_into_a_streak_when_moving():
    sharp = actor(360)
    (landmarks,) = find_faces(sharp)
    own, soft = (
        grain.edge_width(picture, landmarks) for picture in (sharp, cv2.GaussianBlur(sharp, (0, 0), 2))
    )
    assert grain.softness(own, soft, 0j, 1.0) == (pytest.approx(2, abs=0.6), 0)
    assert grain.softness(own, soft, 12j, 1.0)[1] == pytest.approx(6j)
    assert grain.softness(own, own, 12j, 1.0)[1] == 0
