"""These need an NVIDIA card."""

from dataclasses import replace

import pytest
import stage
import torch
from checkpoints import seeded_file
from facecast.models.checkpoints.loading import load_network
from facecast.models.keypoint.network import Motion
from facecast.render.shot import Shot
from golden import seeded

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


@pytest.fixture(scope="module", params=[("fomm", "fomm"), ("ria-net", "motrans")], ids=lambda pair: pair[1])
def load(request, tmp_path_factory):
    model, weights = request.param
    path = seeded_file(tmp_path_factory.mktemp("cuda"), weights)
    return lambda device: load_network(model, path, torch.device(device))


def animate(network, device, order=(0, 1, 2, 3)):
    crops = torch.stack([torch.from_numpy(seeded.image(index)) for index in order]).to(device)
    motion = network.describe(crops, None)
    source = network.encode(crops[:1], Motion(motion.points[:1], motion.jacobians[:1]))
    return network.generate(source, motion).image


def decibels(image, exact):
    return -10 * (image.cpu() - exact.cpu()).square().mean((1, 2, 3)).max().log10()


def test_both_precisions_agree_with_the_cpu(load):
    exact = animate(load("cpu"), "cpu")
    half, full = load("cuda"), load("cuda")
    full.half = False
    rounded, single = animate(half, "cuda"), animate(full, "cuda")
    assert half.half
    assert (rounded.dtype, rounded.device.type) == (torch.float32, "cuda")
    assert decibels(single, exact) > 45
    assert decibels(rounded, single) > 45


def test_keypoints_keep_all_of_float32(load):
    crops = torch.stack([torch.from_numpy(seeded.image(index)) for index in range(4)])
    exact, found = (load(device).describe(crops.to(device), None) for device in ("cpu", "cuda"))
    assert max((own.cpu() - wanted).abs().max() for own, wanted in zip(found, exact, strict=True)) < 1e-4


def test_a_replayed_graph_follows_its_inputs_and_leaves_earlier_results_alone(load):
    network = load("cuda")
    first = animate(network, "cuda")
    kept = first.clone()
    animate(network, "cuda", order=(1, 2))
    other = animate(network, "cuda", order=(3, 2, 1, 0))
    assert torch.equal(first, kept)
    assert decibels(other, animate(load("cuda"), "cuda", order=(3, 2, 1, 0))) > 60
    assert decibels(other, first) < 40


def test_a_batch_waits_for_the_card_once(load):
    network = load("cuda")
    crops = torch.rand(4, 3, network.size, network.size, device="cuda")
    source, motion = (
        network.encode(crops[:1], network.describe(crops[:1], None)),
        network.describe(crops, None),
    )
    network.generate(source, motion)
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning, match="synchronizing") as waits:
            network.generate(source, motion)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(waits) == 1


def test_a_batch_that_does_not_fit_is_split(load):
    network = load("cuda")
    exact = animate(network, "cuda")
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        images = animate(network, "cuda", order=(0, 1, 2, 3) * 32)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert decibels(images[-4:], exact) > 45


@pytest.mark.parametrize("model", ["mesh", "ria-net"])
@pytest.mark.parametrize("mode", ["motion-transfer", "animate"])
def test_a_shot_comes_out_as_it_does_on_the_cpu(tmp_path, model, mode):
    on_cpu = stage.job(tmp_path, stage.clip_frames(stage.SMILING, 6), mode=mode, model=model)
    on_card = replace(on_cpu, device="cuda", output=tmp_path / "card")
    for wanted, frame in zip(*(stage.frames_of(Shot(job)) for job in (on_cpu, on_card)), strict=True):
        assert stage.change(frame.composite, wanted.composite)[stage.matte(wanted) > 0].mean() < 1.5
