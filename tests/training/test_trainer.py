import os
import subprocess
import sys
import time
from pathlib import Path

import checkpoints
import pytest
import torch
from facecast.compositing.stages.refiner import load_refiner
from facecast.core.errors import FacecastError
from facecast.core.progress import silent
from facecast.models.checkpoints.loading import load_model, load_network
from facecast.models.rianet import SHIPPED
from facecast.training.animation.critics import Critics
from facecast.training.animation.perceptual import NETWORKS, PerceptualLoss
from facecast.training.config import LossWeights, read_config
from facecast.training.prepare import make_samples, make_task
from facecast.training.trainer import Trainer, train
from safetensors.torch import load_file, save_file
from training_rig import losses_of, sliding_disc, sliding_face, write_config, write_frames

CPU = torch.device("cpu")
CONFIGS = Path(__file__).parents[2] / "configs"
NO_CRITICS = {"perceptual": 0, "adversarial": 0, "sequence": 0}


@pytest.fixture(scope="module")
def faces(tmp_path_factory, sample_portrait):
    folder = tmp_path_factory.mktemp("faces")
    write_frames(folder / "clips" / "one", sliding_face(sample_portrait))
    return {"clips": folder / "clips", "cache": folder / "cache"}


@pytest.fixture(scope="module")
def bodies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bodies")
    write_frames(folder / "train" / "abc#000#006.mp4", sliding_disc())
    return {"clips": folder, "crop": "none"}


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    path = tmp_path_factory.mktemp("perceptual") / "model.safetensors"
    save_file(checkpoints.seeded_state(NETWORKS["resnet18"]()), path)
    return path


def run(folder, name="run", **settings):
    return train(read_config(write_config(folder, name, **settings)))


def test_every_loss_is_reported_and_gradients_reach_every_parameter(tmp_path, faces, resnet):
    settings = {"perceptual_network": "resnet18", "perceptual_weights": resnet, "losses": {"close_up": 1}}
    config = read_config(write_config(tmp_path, **faces, **settings, synthetic_clips=1, synthetic_share=1))
    torch.manual_seed(0)
    task = make_task(config)
    samples, trainer = make_samples(config, task, silent), Trainer(config, task, CPU)
    # A branch whose output starts at zero passes gradients inwards only once that output has moved.
    for step in range(3):
        trainer.step(torch.utils.data.default_collate([samples[2 * step], samples[2 * step + 1]]))
    assert set(trainer.history[-1]) == {*vars(config.losses), "adversarial critic", "sequence critic"}
    assert all(value > 0 for value in trainer.history[-1].values())
    reached = {
        name: p.grad is not None and bool(p.grad.any()) for name, p in task.networks.named_parameters()
    }
    added = ("temporal", "semantic", "landmarks", "forecast_head", "bg_predictor")
    for branch in added:
        own = {name: got for name, got in reached.items() if branch in name}
        assert own and all(own.values()), own
    assert all(got for name, got in reached.items() if name.endswith("weight"))


def test_the_critics_and_the_generator_do_not_train_each_other():
    critics, made = Critics(LossWeights()), torch.rand(1, 3, 3, 32, 32, requires_grad=True)
    losses = critics(made, torch.rand(1, 3, 3, 32, 32))
    (losses["adversarial"] + losses["sequence"]).backward()
    assert made.grad.any() and all(parameter.grad is None for parameter in critics.parameters())
    made.grad = None
    (losses["adversarial critic"] + losses["sequence critic"]).backward()
    assert made.grad is None and all(parameter.grad.any() for parameter in critics.parameters())


@pytest.mark.parametrize(("model", "precision"), [("ria-net", "bfloat16"), ("fomm", "float32")])
def test_a_model_learns_whole_frames_and_loads_for_rendering(tmp_path, bodies, model, precision):
    settings = {"steps": 25, "rate": 1e-2, "augmentation": 0, "losses": NO_CRITICS, "label": "Discs"}
    weights = run(tmp_path, **bodies, **settings, model=model, precision=precision)
    errors = [row["reconstruction"] for row in losses_of(weights.parent)]
    assert sum(errors[-5:]) < 0.7 * sum(errors[:5])
    network = load_network(model, weights, CPU)
    frame = torch.rand(1, 3, 32, 32)
    motion = network.describe(frame, None)
    assert network.generate(network.encode(frame, motion), motion).image.shape == frame.shape
    assert (network.label, network.size) == ("Discs", 32)
    assert network.face_height == (0.585 if model == "fomm" else 0.5), "Whole frames are the authors' crops"
    assert (weights.parent / "losses.png").is_file() and (
        weights.parent / "samples" / "0000025.png"
    ).is_file()


def test_float16_trains_through_the_scaler(tmp_path, bodies):
    weights = run(tmp_path, **bodies, precision="float16", steps=2, losses=NO_CRITICS)
    assert torch.load(weights.with_name("state.pt"))["scaler"]["scale"] > 1
    assert all(tensor.isfinite().all() for tensor in load_file(weights).values())


@pytest.mark.parametrize("kind", ["fomm", "motrans", "shipped"])
def test_fine_tuning_starts_from_the_checkpoint(tmp_path, faces, kind):
    parts = checkpoints.tiny_parts()
    if kind == "motrans":
        parts["kp_detector"] = checkpoints.seeded_parts("motrans")["kp_detector"]
    start = SHIPPED if kind == "shipped" else checkpoints.save_legacy(parts, tmp_path / "start.pth.tar")
    model = "fomm" if kind == "fomm" else "ria-net"
    settings = {"steps": 1, "batch": 1, "rate": 1e-4, "estimator_rate": 1e-4, "losses": NO_CRITICS}
    tuned = run(tmp_path, **faces, **settings, model=model, checkpoint=start)
    torch.manual_seed(0)  # The trainer's seed, for the branches that a MoTrans checkpoint lacks.
    models = [load_model(model, path) for path in (start, tuned)]
    assert models[1].kp_detector.face_height == 0.5, "It has now learned from centred crops"
    for part in ("kp_detector", "generator"):
        before, after = (getattr(loaded, part).parameters() for loaded in models)
        assert 0 < max((a - b).abs().max() for a, b in zip(before, after, strict=True)) < 2e-4


def command(config):
    return ["-m", "facecast", "train", str(config)]


def test_a_killed_run_resumes_to_the_same_losses(tmp_path, bodies):
    settings = bodies | {"steps": 12, "save_every": 2, "batch": 1}
    config, state = write_config(tmp_path, "killed", **settings), tmp_path / "killed" / "state.pt"
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen([sys.executable, *command(config)], env=os.environ | threads) as process:
        while not state.exists() and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert 2 <= len(torch.load(state)["history"]) < 12
    resumed, unbroken = train(read_config(config)), run(tmp_path, "unbroken", **settings)
    assert losses_of(resumed.parent) == losses_of(unbroken.parent)
    assert resumed.read_bytes() == unbroken.read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_train_as_one_with_twice_the_batch(tmp_path, faces):
    settings = faces | {"model": "refiner", "steps": 4, "rate": 1e-2}
    alone = run(tmp_path, "alone", **settings, batch=4)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    local = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    config = write_config(tmp_path, "pair", **settings, batch=2)
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*launcher, *local, *command(config)], env=environment, check=True, timeout=300)
    for ours, theirs in zip(losses_of(tmp_path / "pair"), losses_of(alone.parent), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-3)
    pair = load_refiner(CPU, tmp_path / "pair" / alone.name)
    assert torch.allclose(pair.trust.weight, load_refiner(CPU, alone).trust.weight, atol=1e-4)


def test_another_runs_results_are_not_overwritten(tmp_path, bodies):
    weights = run(tmp_path, **bodies, steps=1, losses=NO_CRITICS)
    saved = weights.read_bytes()
    with pytest.raises(FacecastError, match="whose seed differs"):
        run(tmp_path, **bodies, steps=1, losses=NO_CRITICS, seed=1)
    weights.with_name("state.pt").unlink()
    with pytest.raises(FacecastError, match="already holds"):
        run(tmp_path, **bodies, steps=1, losses=NO_CRITICS)
    assert weights.read_bytes() == saved


def test_clips_without_faces_are_refused_for_a_face_crop(tmp_path, bodies):
    with pytest.raises(FacecastError, match="No face was found"):
        run(tmp_path, clips=bodies["clips"])


def test_vgg19_takes_the_hubs_layout(tmp_path):
    indices = (0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34)
    widths = (3, 64, 64, 128, 128, *[256] * 4, *[512] * 8)
    state = {}
    for index, inputs, outputs in zip(indices, widths, widths[1:], strict=False):
        state[f"features.{index}.weight"] = torch.randn(outputs, inputs, 3, 3) / (2 * inputs**0.5)
        state[f"features.{index}.bias"] = torch.zeros(outputs)
    save_file(state, tmp_path / "vgg.safetensors")
    loss, image = PerceptualLoss("vgg19", tmp_path / "vgg.safetensors", 64), torch.rand(1, 3, 32, 32)
    assert [tuple(x.shape[1:3]) for x in loss.network(image)] == [
        (64, 32),
        (128, 16),
        (256, 8),
        (512, 4),
        (512, 2),
    ]
    assert loss(image, image) == 0 < loss(0.9 * image, image) < loss(0.5 * image, image)
    with pytest.raises(FacecastError, match="Cannot read resnet18 weights"):
        PerceptualLoss("resnet18", tmp_path / "vgg.safetensors", 64)


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_example_configurations_are_valid(path):
    assert read_config(path, ["clips=in", "output=out"]).clips == str(Path("in").resolve())


def test_the_shipped_weights_are_the_small_preset():
    preset = read_config(CONFIGS / "ria-net-small.yaml", ["clips=in", "output=out"])
    assert load_model("ria-net", None).config == preset.ria_net
    assert SHIPPED.stat().st_size < 8e6


def test_settings_are_read_as_people_write_them(tmp_path):
    path = tmp_path / "run.yaml"
    path.write_text("clips: my clips\noutput: out\nrate: 3e-4\nlosses: {mask: 2}\n", encoding="utf-8-sig")
    config = read_config(path, ["label=007", "losses.flow=0", "ria_net.estimator.landmarks=false"])
    assert (config.clips, config.rate, config.label) == (str(tmp_path / "my clips"), 3e-4, "007")
    assert (config.losses.mask, config.losses.flow, config.ria_net.estimator.landmarks) == (2, 0, False)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("stpes=3", "no setting stpes"),
        ("losses.mask=heavy", "losses.mask must be a number"),
        ("rate=-1", "rate must be a number from 0"),
        ("batch=0", "batch is too small"),
        ("model=mesh", "choose ria-net, fomm, refiner"),
        ("ria_net.generator.motion.keypoints=7", "10 or 31 keypoints"),
        ("ria_net.generator.size=100", "multiple of 16"),
        ("ria_net.estimator.heads=5", "token_width"),
        ("ria_net.generator.motion.hourglass.levels=9", "hourglass"),
        ("fomm.generator.motion.stride=0", "stride"),
        ("output=", "No output folder"),
        ("clips=/", "outside clips"),
        ("steps", "NAME=VALUE"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, override, message):
    with pytest.raises(FacecastError, match=message):
        read_config(write_config(tmp_path, clips="clips"), [override])
