"""Rendering any part of a shot, and knowing which parts a change reaches."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from facecast.compositing.chain import Compositor
from facecast.core.errors import FacecastError
from facecast.core.spec.job import Curve, Face
from facecast.output import analysing
from facecast.render import schedule
from facecast.render.shot import Shot
from footage_kit import ffmpeg
from stage import SMILING, actor, change, clip_frames, footage, frames_of, job, matte, save, shoot


def with_settings(shot, **settings):
    shot.update(replace(shot.job, faces=(Face(shot.job.faces[0].portrait, settings),)))
    return shot


@pytest.mark.parametrize("model", ["mesh", "ria-net"])
@pytest.mark.parametrize("mode", ["motion-transfer", "animate"])
def test_any_frames_render_alone_as_they_do_in_the_whole(tmp_path, monkeypatch, model, mode):
    shot = shoot(
        tmp_path, clip_frames(SMILING, 10), mode=mode, model=model, expression=Curve((1, 10), (0.5, 1.5))
    )
    whole = frames_of(shot)
    monkeypatch.setattr(analysing, "scan", None)
    for frame in Shot(shot.job).render([1, 7, 8]):
        assert np.array_equal(frame.composite, whole[frame.number - 1].composite)
        assert np.array_equal(matte(frame), matte(whole[frame.number - 1]))


def test_a_preview_drafts_again_only_the_neighbours_that_are_new_or_changed(tmp_path, monkeypatch):
    shot = shoot(tmp_path, [plate[::2, ::2] for plate in clip_frames(SMILING, 10)])
    draft, drafted = Compositor.draft, []

    def watched(compositor, frames):
        drafted.extend(frame.directed.number for frame in frames)
        return draft(compositor, frames)

    monkeypatch.setattr(Compositor, "draft", watched)
    keyed = {"relight": Curve((5, 6, 7), (1, 0.2, 1))}
    for number, settings, wanted in [
        (4, {}, [2, 3, 4, 5, 6]),
        (5, {}, [5, 7]),
        (5, {"grain": 0.5}, [5]),
        (5, keyed, [5, 6]),
        (4, {"smile": 0.5}, [2, 3, 4, 5, 6]),
    ]:
        drafted.clear()
        (frame,) = with_settings(shot, **settings).render([number])
        assert drafted == wanted
        assert np.array_equal(frame.composite, next(Shot(shot.job).render([number])).composite)


@pytest.mark.parametrize(
    ("name", "reached"), [("opacity", [6]), ("grain", [6]), ("expression", [4, 5, 6, 7, 8])]
)
def test_a_signature_changes_on_every_frame_that_a_key_reaches(tmp_path, name, reached):
    shot = shoot(tmp_path, [plate[::2, ::2] for plate in clip_frames(SMILING, 10)])
    before = [(shot.signature(frame.number), frame.composite) for frame in frames_of(shot)]
    after = frames_of(with_settings(shot, **{name: Curve((5, 6, 7), (1, 0.2, 1))}))
    pairs = list(zip(before, after, strict=True))
    assert [
        frame.number for (signature, _), frame in pairs if shot.signature(frame.number) != signature
    ] == reached
    assert (
        {6}
        <= {frame.number for (_, pixels), frame in pairs if change(pixels, frame.composite).any()}
        <= {*reached}
    )


def test_opacity_mixes_towards_the_plate(tmp_path):
    none, half, full = frames_of(shoot(tmp_path, [actor()] * 3, opacity=Curve((1, 3), (0, 1)), shape=0.0))
    assert np.array_equal(none.composite, actor())
    assert np.abs(half.composite - (full.composite / 2 + actor() / 2)).mean() < 0.3


def test_a_warm_shot_notices_a_portrait_saved_again(tmp_path, sample_portrait):
    portrait = tmp_path / "portrait.png"
    portrait.write_bytes(sample_portrait.read_bytes())
    shot = shoot(tmp_path, [actor()], portrait)
    signature, (before,) = shot.signature(1), frames_of(shot)
    save(portrait, actor(240))
    shot.update(shot.job)
    assert shot.signature(1) != signature
    assert change(frames_of(shot)[0].composite, before.composite).max() > 30


def test_non_square_pixels_give_the_face_that_square_ones_do(tmp_path):
    square = job(tmp_path, [actor(240)] * 3)
    video = tmp_path / "squeezed.mkv"
    source = ["-i", square.driving / "%04d.png", "-vf", "scale=120:240,setsar=2", "-c:v", "ffv1"]
    ffmpeg(*source, video)
    shot = Shot(replace(square, driving=video))
    (frame,), (plate,) = shot.render([2]), shot.inputs.footage.read(range(2, 3))
    wanted = frames_of(Shot(square))[1].composite.reshape(240, 120, 2, 3).mean(2)
    assert np.abs(frame.composite[..., :3] - wanted)[matte(frame) == 255].mean() < 5
    assert not change(frame.composite, plate)[matte(frame) == 0].any()


def test_faults_in_a_job_are_named(tmp_path):
    shot = shoot(tmp_path, [actor()] * 3)
    with pytest.raises(FacecastError, match="has 1 face"):
        with_settings(shot, face=2)
    with pytest.raises(FacecastError, match=r"holdout .* ends at frame 2"):
        with_settings(shot, holdout=str(footage(tmp_path / "short", [actor()] * 2)))
    with pytest.raises(FacecastError, match="within 1-3"):
        with_settings(shot).render([4])


@pytest.mark.parametrize("mode", ["motion-transfer", "animate"])
def test_no_tensor_strays_from_the_chosen_device(tmp_path, monkeypatch, mode):
    """A tensor made without a device lands on `meta`, where it cannot meet the others."""
    wanted = frames_of(shoot(tmp_path, [actor()] * 2, mode=mode))
    monkeypatch.setattr(schedule, "prefetch", lambda items, *depth: items)
    with torch.device("meta"):
        frames = frames_of(shoot(tmp_path, [actor()] * 2, mode=mode))
    assert np.array_equal(frames[1].composite, wanted[1].composite)


def test_a_long_shot_holds_only_a_few_batches_of_plates(tmp_path):
    shot, plates = shoot(tmp_path, [actor(64)] * 100), []

    def read(numbers):
        for _ in numbers:
            plates.append(weakref.ref(plate := actor(64)))
            yield plate

    frames = schedule.render_frames(shot.frames, shot.renderer.layers, read, [None], None)
    held = [sum(plate() is not None for plate in plates) for _ in frames]
    assert len(plates) == 100
    assert max(held) <= 4 * schedule.LARGEST_BATCH
