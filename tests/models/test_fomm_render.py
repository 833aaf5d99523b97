"""FOMM through the command line."""

import numpy as np
import pytest
import stage
import torch
from checkpoints import seeded_file, tiny_fomm
from facecast.cli import main
from facecast.face.pose import face_crop
from facecast.face.topology import POINTS_68
from facecast.imaging.geometry import Similarity
from facecast.media.opening import open_footage
from facecast.models.checkpoints.loading import load_model
from facecast.models.keypoint import painter
from facecast.models.keypoint.flow import carried
from facecast.models.keypoint.network import Motion
from facecast.models.keypoint.runtime import Runtime
from facecast.tracking.detectors.faces import find_faces
from golden import seeded
from PIL import Image

BARE = ["crop=none", "relative=false", "ema_alpha=1", "detail=0", "relight=0", "deflicker=0"]


def render(portrait, driving, output, checkpoint, *options):
    arguments = ["render", portrait, driving, "-o", output, "--model", "fomm", "--checkpoint", checkpoint]
    return main([str(argument) for argument in (*arguments, "--device", "cpu", *options)])


def read(output, sequence, frame):
    return np.asarray(Image.open(output / sequence / f"{frame:06d}.png")).astype(int)


def test_animate_writes_the_plain_networks_output(tmp_path):
    pixels = np.stack([(255 * seeded.image(index)).round().astype(np.uint8) for index in range(4)])
    (tmp_path / "driving").mkdir()
    names = ["portrait.png", "driving/1.png", "driving/2.png", "driving/3.png"]
    for name, image in zip(names, pixels, strict=True):
        Image.fromarray(image.transpose(1, 2, 0)).save(tmp_path / name)
    checkpoint, output = seeded_file(tmp_path), tmp_path / "out"
    options = ["--mode", "animate", *(f"--set={setting}" for setting in BARE)]
    assert render(tmp_path / "portrait.png", tmp_path / "driving", output, checkpoint, *options) == 0

    model, crops = load_model("fomm", checkpoint).eval(), torch.from_numpy(pixels) / 255
    with torch.no_grad():
        points, jacobians = model.kp_detector(crops)
        source = model.generator.encode(crops[:1], Motion(points[:1], jacobians[:1]))
        images, _ = model.generator(source, Motion(points[1:], jacobians[1:]))
    for frame, image in enumerate(images, 1):
        assert abs(read(output, "composite", frame) - 255 * image.permute(1, 2, 0).numpy()).max() <= 1


@pytest.fixture(scope="module")
def replaced(tmp_path_factory, sample_portrait, sample_clip):
    """Eight frames of real footage, and a function that renders them."""
    folder = tmp_path_factory.mktemp("replace")
    plates = list(open_footage(sample_clip).read(range(1, 9)))
    (folder / "plates").mkdir()
    for frame, plate in enumerate(plates, 1):
        Image.fromarray(plate).save(folder / "plates" / f"{frame}.png", compress_level=1)

    def run(name, *options):
        assert render(sample_portrait, folder / "plates", folder / name, tiny_fomm(folder), *options) == 0
        return folder / name

    return plates, run("whole"), run


def test_face_replace_changes_the_face_and_nothing_else(replaced):
    plates, output, _ = replaced
    for frame, plate in enumerate(plates, 1):
        mask, change = read(output, "mask", frame), abs(read(output, "composite", frame) - plate)
        assert 0.005 < (mask > 128).mean() < 0.25
        assert change[mask > 128].mean() > 5
        assert not change[mask == 0].any()


def test_a_frame_rendered_alone_equals_the_same_frame_of_the_whole(replaced):
    _, whole, run = replaced
    alone = run("alone", "--frames", "7-7")
    assert np.array_equal(read(alone, "composite", 7), read(whole, "composite", 7))


def test_a_file_that_is_not_a_checkpoint_gives_one_line(tmp_path, sample_portrait, sample_clip, capsys):
    assert render(sample_portrait, sample_clip, tmp_path / "out", sample_portrait) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{sample_portrait} is not a checkpoint" in line


@pytest.mark.parametrize(("model", "height"), [("fomm", 0.585), ("ria-net", 0.5)])
def test_each_network_sees_faces_as_high_as_it_did_in_training(tmp_path, monkeypatch, model, height):
    shown, describe = [], Runtime.describe

    def watch(network, crops, landmarks):
        shown.extend((255 * crops).byte().permute(0, 2, 3, 1).contiguous().numpy())
        return describe(network, crops, landmarks)

    monkeypatch.setattr(Runtime, "describe", watch)
    checkpoint = tiny_fomm(tmp_path) if model == "fomm" else None
    stage.frames_of(
        stage.shoot(tmp_path, stage.clip_frames(stage.SMILING, 1), model=model, checkpoint=checkpoint)
    )
    for crop in shown[-2:]:  # The portrait, and then what drives it.
        middle = face_crop(find_faces(crop)[0], 1).shift / len(crop)
        assert (middle.real, middle.imag) == pytest.approx((0.5, height), abs=0.02)


def test_detail_gives_back_all_that_the_network_loses_at_rest(tmp_path):
    """These weights paint noise."""
    portrait = stage.save(tmp_path / "portrait.png", picture := stage.astronaut(256))
    options = {"checkpoint": tiny_fomm(tmp_path), "relight": 0}
    errors = []
    for detail in (0, 1):
        shot = stage.shoot(tmp_path, [stage.actor()], portrait, "animate", "fomm", detail=detail, **options)
        errors.append(stage.change(stage.frames_of(shot)[0].composite, picture)[96:160, 96:160].mean())
    assert errors[0] > 20 and errors[1] < 3


def test_a_face_is_put_on_the_actors_wherever_the_keypoints_lie(tmp_path, monkeypatch):
    """A keypoint is no landmark: it can lie on another part of another face."""

    def lower_on_the_portrait(*arguments, motion_in=painter.motion_in):
        motion = motion_in(*arguments)
        return motion._replace(points=motion.points + 0.15)

    monkeypatch.setattr(painter, "motion_in", lower_on_the_portrait)
    plate = stage.actor(256)
    shot = stage.shoot(tmp_path, [plate], model="fomm", checkpoint=tiny_fomm(tmp_path))
    (frame,) = stage.frames_of(shot)
    ours, actors = (find_faces(picture)[0][POINTS_68, :2] for picture in (frame.composite, plate))
    assert stage.change(frame.composite, plate)[stage.matte(frame) > 128].mean() > 5
    offset, growth = Similarity.fit(actors - 128, ours - 128)[::-1]
    assert abs(offset) < 2 and abs(growth - 1) < 0.05


def test_points_are_carried_with_a_face_that_moves_over_a_still_background():
    places = np.dstack(np.meshgrid(*[np.linspace(-63 / 64, 63 / 64, 64)] * 2))
    shift, growth = np.array([0.25, -0.1]), 1.1
    sources = (places - shift) / growth
    offsets = (sources - places) * (np.linalg.norm(sources, axis=2, keepdims=True) < 0.55)
    points = np.random.default_rng(0).uniform(-0.35, 0.35, (68, 2))
    assert np.allclose(carried(offsets.astype(np.float32), points), growth * points + shift, atol=2e-3)
