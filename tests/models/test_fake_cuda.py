"""Whole renders on a fake card. test_cuda.py has what only a real one can show."""

from dataclasses import replace

import fake_cuda
import numpy as np
import pytest
import stage
import torch
from checkpoints import tiny_fomm
from facecast.core.spec.models import MODELS
from facecast.core.spec.modes import MODES
from facecast.models.keypoint import model as keypoint_model
from facecast.render import trial
from facecast.render.shot import Shot
from facecast.system import verdicts

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="test_cuda.py runs on the real card")


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr(trial, "FRAMES", 1)
    monkeypatch.setattr(trial, "SIDE", 192)
    with fake_cuda.plugged_in(monkeypatch) as card:
        yield card
    verdicts.forget()
    keypoint_model._load.cache_clear()


def job_of(folder, model, mode, **settings):
    portrait = stage.save(folder / "portrait.png", stage.astronaut())
    plates = [stage.actor(frame=stage.SMILING + step) for step in (0, 9)]
    checkpoint = tiny_fomm(folder) if model == "fomm" else None
    return stage.job(folder, plates, portrait, mode, model, checkpoint, **settings)


def on_card(job):
    return replace(job, device="cuda", output=job.output.with_name("card"))


def test_the_fake_refuses_what_a_card_refuses(card):
    there, here = torch.ones(2, device="cuda"), torch.ones(2)
    assert (there + torch.tensor([1, 2], device="cuda")).cpu().tolist() == [2, 3]
    for mixed in (lambda: there + here, lambda: torch.cat([here, there]), lambda: here[there > 0]):
        with pytest.raises(RuntimeError, match="same device"):
            mixed()
    with pytest.raises(TypeError):
        there.numpy()
    for waiting in (lambda: bool(there.sum()), there.cpu, lambda: here.to("cuda")):
        with pytest.raises(RuntimeError, match="capturing"), torch.cuda.graph(torch.cuda.CUDAGraph()):
            waiting()


@pytest.mark.parametrize(
    ("model", "mode"),
    [
        (model, mode)
        for model in MODELS
        for mode in (("face-replace", "animate") if MODELS[model].is_network else MODES)
        if MODES[mode].has_portrait  # Retouching uses no device.
    ],
)
def test_a_shot_stays_on_the_card_and_comes_out_as_on_the_cpu(tmp_path, card, caplog, model, mode):
    directed = {} if model == "fomm" else {"smile": 1, "jaw": 0.5, "blink": 1}
    job = job_of(tmp_path, model, mode, **directed)
    wanted = stage.frames_of(Shot(job))
    assert not card.calls
    # Without the trial, which would catch a fault and go back to the CPU.
    frames = stage.frames_of(Shot(on_card(job), trusting=True))
    assert card.calls > 100 and not caplog.text
    for frame, right in zip(frames, wanted, strict=True):
        assert stage.change(frame.composite, right.composite)[stage.matte(right) > 0].mean() < 1.5


@pytest.mark.parametrize("model", ["mesh", "fomm"])
def test_a_card_that_samples_wrongly_is_caught_and_the_render_is_right(tmp_path, card, caplog, model):
    job = job_of(tmp_path, model, "face-replace")
    card.fault = lambda name, result: result * 0.9 if name == "grid_sample" else result
    shot = Shot(on_card(job))
    assert f"Rendering {model} on the CPU, as cuda gives another picture" in caplog.text
    for frame, right in zip(stage.frames_of(shot), stage.frames_of(Shot(job)), strict=True):
        assert np.array_equal(frame.composite, right.composite)
