"""A GPU or a rewritten network that is wrong, broken or slow is caught on first use."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import stage
import torch
from checkpoints import tiny_fomm
from facecast.cli import main
from facecast.models.acceleration import convolution, graphs
from facecast.models.checkpoints.loading import load_network
from facecast.models.keypoint.network import Motion
from facecast.render import building, trial
from facecast.render.shot import Shot
from facecast.system import device, verdicts

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def no_verdicts():
    verdicts.forget()
    yield
    verdicts.forget()


@pytest.fixture
def gpu(monkeypatch):
    """A Mac's GPU that is really the CPU. `fault` spoils its pictures; `built` lists the devices used."""
    gpu, build_layers = SimpleNamespace(fault=lambda picture: None, built=[]), building.build_layers

    def build(job, *arguments):
        gpu.built.append(job.device)
        layers = build_layers(replace(job, device="cpu"), *arguments)
        for layer in layers if job.device == "mps" else ():

            def finish(outputs, drafts, finish=layer.finish):
                mattes = list(finish(outputs, drafts))
                for picture in outputs.values():
                    gpu.fault(picture)
                return mattes

            layer.finish = finish
        return layers

    monkeypatch.setattr(device, "works", lambda name: name == "mps")
    monkeypatch.setattr(building, "build_layers", build)
    monkeypatch.setattr(trial, "FRAMES", 2)
    monkeypatch.setattr(trial, "SIDE", 192)
    monkeypatch.setattr(trial, "CPU_LEAD", np.inf)
    return gpu


def a_channel_off(picture):
    picture[..., 2] ^= 8


def unimplemented(picture):
    raise NotImplementedError("The operator 'aten::novelty' is not implemented for the MPS device\nAnd more")


def composites(job):
    return [frame.composite for frame in stage.frames_of(Shot(job))]


@pytest.fixture
def job(tmp_path):
    return stage.job(tmp_path, [stage.actor()] * 2)


@pytest.mark.parametrize("asked", ["auto", "mps"])
def test_a_device_with_wrong_values_is_caught_once_and_the_render_is_right(job, gpu, caplog, asked):
    gpu.fault, right = a_channel_off, composites(replace(job, device="cpu"))
    for _ in range(2):
        assert np.array_equal(composites(replace(job, device=asked)), right)
    assert gpu.built.count("mps") == 1
    assert caplog.text.count("Rendering mesh on the CPU, as mps gives another picture (8 levels off)") == 2


def test_a_device_that_fails_is_left_out_and_tried_again_next_time(job, gpu, caplog):
    gpu.fault = unimplemented
    composites(replace(job, device="auto"))
    assert gpu.built[-1] == "cpu" and "aten::novelty" in caplog.text and "And more" not in caplog.text
    caplog.clear()
    gpu.fault = lambda picture: None
    composites(replace(job, device="auto"))
    assert gpu.built[-1] == "mps" and not caplog.text


def test_auto_passes_over_a_slower_gpu_which_can_still_be_asked_for(job, gpu, monkeypatch, caplog):
    clock = [0.0]

    def tick(seconds):
        clock[0] += seconds
        return clock[0]

    gpu.fault = lambda picture: tick(1)
    monkeypatch.setattr(trial, "time", SimpleNamespace(perf_counter=lambda: tick(1)))
    monkeypatch.setattr(trial, "CPU_LEAD", 1.3)
    Shot(replace(job, device="auto"))
    assert gpu.built[-1] == "cpu" and "mps takes 3.0 times as long" in caplog.text
    Shot(replace(job, device="mps"))
    assert gpu.built[-1] == "mps"


def test_the_doctors_benchmark_times_and_compares_each_device(gpu, capsys):
    gpu.fault = a_channel_off
    assert main(["doctor", "--benchmark", "mesh"]) == 0
    *_, on_cpu, on_gpu = capsys.readouterr().out.splitlines()
    assert on_cpu.startswith("mesh        cpu: ") and on_cpu.endswith(" ms a frame")
    assert on_gpu.endswith("8.00 levels from the CPU's; will not be used")


def picture_of(network):
    crop = torch.rand(1, 3, network.size, network.size, generator=torch.Generator().manual_seed(1))
    motion = network.describe(crop, None)
    return network.generate(network.encode(crop, motion), Motion(motion.points + 0.1, motion.jacobians)).image


@pytest.mark.parametrize("fault", ["gives another picture", "fails"])
def test_a_fast_form_that_torch_has_broken_gives_way_to_the_plain_one(tmp_path, monkeypatch, caplog, fault):
    checkpoint, forward = tiny_fomm(tmp_path), convolution.Direct.forward
    right = picture_of(load_network("fomm", checkpoint, CPU))
    assert not caplog.text
    verdicts.forget()
    if fault == "fails":
        monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
        monkeypatch.setattr(convolution, "has_onednn", lambda device: True)
    else:
        monkeypatch.setattr(
            convolution.Direct, "forward", lambda self, images: forward(self, images.flip(-1))
        )
    torch.testing.assert_close(picture_of(load_network("fomm", checkpoint, CPU)), right, rtol=0, atol=1e-3)
    assert f"its fast form {fault}" in caplog.text


def test_weights_stay_contiguous_on_mps():
    weight = torch.ones(4, 4, 3, 3)
    assert weight.contiguous(memory_format=device.weight_layout(torch.device("mps"))).is_contiguous()
    assert not weight.contiguous(memory_format=device.weight_layout(torch.device("cuda"))).is_contiguous()


def test_graphs_that_share_a_pool_are_recorded_on_one_stream(monkeypatch):
    recorded = []

    class Stream:
        def wait_stream(self, other):
            pass

    class Graph:
        def pool(self):
            return "pool"

        def replay(self):
            pass

    def record(graph, pool, stream, capture_error_mode):
        recorded.append((pool, stream))
        return nullcontext()

    fakes = {
        "Stream": Stream,
        "current_stream": Stream,
        "stream": nullcontext,
        "CUDAGraph": Graph,
        "graph": record,
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    replayed = graphs.Replayed(lambda tensor: [tensor + 1])
    for batch in (1, 2, 2):
        replayed(torch.ones(batch))
    assert recorded == [(None, recorded[0][1]), ("pool", recorded[0][1])]
