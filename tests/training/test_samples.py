import numpy as np
import pytest
import torch
from facecast.core.errors import FacecastError
from facecast.core.progress import silent
from facecast.media.opening import open_footage
from facecast.models.keypoint.network import Motion
from facecast.models.rianet.parts import Anchors, schematic_face
from facecast.training.animation import losses
from facecast.training.animation.synthesis import synthesise
from facecast.training.config import TrainingConfig
from facecast.training.data.cache import cut_footage
from facecast.training.data.clips import face_clips, find_clips
from facecast.training.data.samples import Pairs
from torch.nn import functional as F
from training_rig import sliding_disc, sliding_face, write_frames


def test_the_published_layouts_are_read(tmp_path):
    for index, name in enumerate(["train/id1#a#1#9.mp4", "train/id1#b#1#9.mp4", "train/id2#c#1#9.mp4"]):
        write_frames(tmp_path / name, sliding_disc(3 + index))
    (tmp_path / "test").mkdir()
    for name in ("id3#d#1#9.mp4", "B.MKV", "._id3#d#1#9.mp4", "poster.jpg", "notes.txt"):
        (tmp_path / "test" / name).touch()
    assert [path.name for path in find_clips(tmp_path, "test")] == ["B.MKV", "id3#d#1#9.mp4"]
    people = cut_footage(find_clips(tmp_path, "train"), "none", 32, tmp_path / ".cache", silent)
    assert [[len(clip) for clip in clips] for clips in people] == [[3, 4], [5]]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(FacecastError, match="holds no clips"):
        find_clips(tmp_path, "train")


def test_a_window_stays_still_and_ends_when_the_light_changes(tmp_path, sample_portrait):
    frames = sliding_face(sample_portrait, 12)
    frames[6:] = [(0.7 * frame).astype(np.uint8) for frame in frames[6:]]
    first, second = face_clips(open_footage(write_frames(tmp_path / "clip", frames)), 64)
    assert (len(first.frames), len(second.frames)) == (6, 6)
    travel = first.faces[-1][:, :2].mean(0) - first.faces[0][:, :2].mean(0)
    assert travel[0] < -3 and abs(travel[1]) < 1


def test_the_teachers_flow_survives_augmentation(tmp_path, sample_portrait):
    clips = [write_frames(tmp_path / "clip", sliding_face(sample_portrait))]
    people = cut_footage(clips, "face", 128, tmp_path / "cache", silent)
    synthetic = synthesise(people, TrainingConfig(synthetic_clips=3), 128, tmp_path / "cache", silent)
    pairs = Pairs(people, synthetic, 1, 2, 1.0, seed=0)
    batch = torch.utils.data.default_collate([pairs[number] for number in range(8)])
    frames, landmarks, flow = batch["frames"], batch["landmarks"], batch["teacher"][:, :2]

    inner = landmarks[:, :, 17:]
    sampled = F.grid_sample(flow, inner[:, -1:], align_corners=False)[:, :, 0].mT
    assert (
        (sampled - inner[:, 0]).norm(dim=-1).median()
        < 0.005
        < 0.05
        < (inner[:, -1] - inner[:, 0]).norm(dim=-1).median()
    )
    warped = F.grid_sample(
        frames[:, 0], F.interpolate(flow, 128, mode="bilinear").movedim(1, -1), align_corners=False
    )
    errors = [
        F.l1_loss(image[..., 32:96, 32:96], frames[:, -1, :, 32:96, 32:96])
        for image in (warped, frames[:, 0])
    ]
    assert errors[0] < 0.3 * errors[1]
    # Mirrored or not, the first jaw point is on the left of the image.
    assert (landmarks[..., 0, 0] < landmarks[..., 16, 0]).all()


def test_equivariance_is_zero_for_parts_that_follow_the_image():
    torch.manual_seed(0)
    face, image = 0.4 * schematic_face()[None], torch.zeros(1, 3, 64, 64)
    image[..., 31:33, 47:49] = 1
    affines = losses.random_affines(image)
    moved, dot = losses.disturb(affines, image, torch.tensor([[[0.5, 0.0]]]))
    assert F.grid_sample(moved, dot[None], align_corners=False).min() > 0.8
    before, after = (Motion(*Anchors(10)(x)[:2]) for x in (face, losses.disturb(affines, image, face)[1]))
    assert (
        losses.equivariance(before, after, affines)
        < 1e-5
        < 0.02
        < losses.equivariance(before, before, affines)
    )


def test_mask_losses_match_their_equations():
    masks = torch.zeros(1, 2, 5, 5)
    masks[0, 1, 2, [0, 4]] = 1
    masks[0, 0] = 1 - masks[0, 1]
    assert losses.foreground(masks) == pytest.approx(4 / 25)
    assert losses.concentration(masks) == pytest.approx(1, abs=1e-4)
