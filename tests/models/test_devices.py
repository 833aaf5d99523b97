"""What a GPU needs of the networks, as far as a CPU can show it. test_cuda.py has the rest."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from checkpoints import TINY_DETECTOR, TINY_GENERATOR, seeded_parts, seeded_state, tiny_parts
from facecast.core.errors import FacecastError
from facecast.models.checkpoints.loading import Fomm, load_model
from facecast.models.checkpoints.weights import Weights
from facecast.models.keypoint import runtime
from facecast.models.keypoint.detector import Detector
from facecast.models.keypoint.generator import Generator
from facecast.models.keypoint.network import Motion
from facecast.models.keypoint.runtime import Runtime
from facecast.models.rianet.load import build
from facecast.system.device import pick_device
from golden import seeded
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
META = torch.device("meta")
BORDER_PADDING = 1


def running(model, device=CPU):
    return Runtime(model.kp_detector, model.generator, model.label, "", device)


def tiny():
    return Fomm(Weights(tiny_parts(), {}), "tiny")


def animate(network, crops, landmarks=None):
    motion = network.describe(crops, landmarks)
    source = network.encode(crops[:1], Motion(motion.points[:1], motion.jacobians[:1]))
    return network.generate(source, motion)


@pytest.fixture(scope="module")
def crops():
    return torch.stack([torch.from_numpy(seeded.image(index)) for index in range(5)])


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_prefers_cuda_then_mps(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr("facecast.system.device.works", {"cuda": cuda, "mps": mps}.get)
    assert pick_device("auto").type == chosen
    assert pick_device("cpu") == CPU


def test_a_missing_device_is_explained(monkeypatch):
    monkeypatch.setattr("facecast.system.device.works", lambda name: False)
    monkeypatch.setattr("facecast.system.device.why_no_cuda", lambda: None)
    with pytest.raises(FacecastError, match=r"NVIDIA.*choose auto or cpu"):
        pick_device("cuda")


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        tensors = [leaf for leaf in tree_leaves((args, kwargs, result)) if isinstance(leaf, torch.Tensor)]
        self.calls.append((str(operator), args, tensors))
        return result


MODELS = {
    "fomm": lambda: Fomm(Weights(seeded_parts(), {}), "seeded"),
    "motrans": lambda: build(Weights(seeded_parts("motrans"), {})),
    "shipped": lambda: load_model("ria-net", None),
}


@pytest.mark.parametrize("name", MODELS)
def test_no_tensor_strays_and_no_operator_is_one_that_mps_lacks(name, monkeypatch):
    # The meta device holds no values, so anything else that waited for one would raise.
    monkeypatch.setattr(runtime, "_finite", lambda tensors: True)
    monkeypatch.setattr(torch, "autocast", lambda *args, **kwargs: nullcontext())
    network = running(MODELS[name](), META)
    inputs = torch.empty(2, 3, network.size, network.size, device=META), torch.empty(2, 68, 2, device=META)
    with Operators() as seen:
        animate(network, *inputs)
    assert len(seen.calls) > 100
    for operator, args, tensors in seen.calls:
        assert all(tensor.device == META for tensor in tensors if tensor.dim()), operator
        assert all(tensor.dtype != torch.float64 for tensor in tensors), operator
        assert not any(word in operator for word in ("mkldnn", "embedding_bag", "linalg_inv", "linalg_solve"))
        assert "grid_sampler" not in operator or args[3] != BORDER_PADDING


def test_half_precision_is_above_45_db(crops, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    generator = replace(TINY_GENERATOR, residual_blocks=6)
    network = running(Fomm(Weights(tiny_parts(generator=generator), {}), "tiny"))
    exact = animate(network, crops[::3])
    network.half = True
    rounded = animate(network, crops[::3])
    assert network.half
    assert all(tensor.dtype == torch.float32 for tensor in rounded)
    assert 45 < -10 * (rounded.image - exact.image).square().mean().log10() < 100


def test_output_that_is_not_finite_in_half_precision_is_redone(crops):
    def nan_in_half_precision(module, inputs, output):
        return output * torch.nan if torch.is_autocast_enabled("cpu") else output

    model = tiny()
    network = running(model)
    exact = animate(network, crops)
    model.generator.final.register_forward_hook(nan_in_half_precision)
    network.half = True
    assert torch.equal(animate(network, crops).image, exact.image)
    assert not network.half


@pytest.mark.parametrize(("part", "key"), [("kp_detector", "kp.bias"), ("generator", "final.bias")])
def test_output_that_is_never_finite_is_an_error(crops, part, key):
    parts = tiny_parts()
    parts[part][key][0] = torch.nan
    with pytest.raises(FacecastError, match="not finite"):
        animate(running(Fomm(Weights(parts, {}), "diverged")), crops)


def holding(frames, error=torch.OutOfMemoryError):
    def hook(module, inputs):
        if len(inputs[0]) > frames:
            raise error

    return hook


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError, RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")]
)
def test_batches_are_halved_until_they_fit(crops, error):
    model = tiny()
    network = running(model)
    whole = animate(network, crops)
    model.generator.dense_motion_network.hourglass.register_forward_pre_hook(holding(1, error))
    torch.testing.assert_close(animate(network, crops).image, whole.image, rtol=0, atol=1e-4)
    assert network.batch_size == 1
    model.generator.dense_motion_network.hourglass.register_forward_pre_hook(holding(0, error))
    with pytest.raises(FacecastError, match="choose the device cpu"):
        animate(network, crops)


class Remembering(Detector):
    context = 1

    def forward(self, crops, landmarks=None):
        points, jacobians = super().forward(crops)
        return Motion(points + torch.cat([points[:1], points[:-1]]), jacobians)


def test_halved_batches_keep_their_context(crops):
    estimator = Remembering(TINY_DETECTOR)
    estimator.load_state_dict(seeded_state(estimator))
    network = Runtime(estimator, Generator(TINY_GENERATOR), "tiny", "", CPU)
    whole = network.describe(crops, None)
    estimator.register_forward_pre_hook(holding(3))
    torch.testing.assert_close(network.describe(crops, None), whole)
