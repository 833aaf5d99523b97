"""FOMM's time per frame: the plain graph and other runtimes against Facecast.

    uv sync --group bench
    python benchmarks/fomm.py
    python benchmarks/fomm.py --device cuda

The weights are seeded noise of the published size, which takes as long as the real ones.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import imageio_ffmpeg
import torch
from facecast.models.checkpoints.loading import load_model, load_network
from facecast.models.keypoint.network import Motion
from facecast.system import assets
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from checkpoints import seeded_file
from golden import seeded

RUNS = 15
SHORT_CLIP, LONG_CLIP = 16, 144


class Setup(NamedTuple):
    checkpoint: Path
    device: str

    @property
    def onnx(self) -> Path:
        return self.checkpoint.with_name("plain.onnx")


class Result(NamedTuple):
    seconds: float
    image: Any = None


class PlainGraph(nn.Module):
    """What the authors' demo runs for each frame: the detector and the whole generator."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.model = load_model("fomm", setup.checkpoint)
        self.eval().requires_grad_(False).to(setup.device)
        portrait, frame = pictures(setup)
        self.inputs = (frame, portrait, *self.model.kp_detector(portrait))

    def forward(self, frame: Tensor, portrait: Tensor, points: Tensor, jacobians: Tensor) -> Tensor:
        source = self.model.generator.encode(portrait, Motion(points, jacobians))
        return self.model.generator(source, self.model.kp_detector(frame))[0]


def pictures(setup: Setup) -> list[Tensor]:
    return [torch.from_numpy(seeded.image(index))[None].to(setup.device) for index in (0, 3)]


def timed(step: Callable[[], Any]) -> Result:
    """The median time of a step that returns a batch of images, per image."""
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        images = torch.as_tensor(step()).cpu()
        seconds.append((time.perf_counter() - start) / len(images))
    return Result(statistics.median(seconds), images[0].numpy())


def plain(setup: Setup) -> Result:
    graph = PlainGraph(setup)
    return timed(lambda: graph(*graph.inputs))


def exported_inputs(setup: Setup) -> list[Any]:
    graph = PlainGraph(setup)
    if not setup.onnx.exists():
        torch.onnx.export(graph, graph.inputs, setup.onnx, verbose=False)
    return [tensor.numpy() for tensor in graph.inputs]


def onnx_runtime(setup: Setup) -> Result:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    arrays = exported_inputs(setup)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(setup.onnx, options, ["CPUExecutionProvider"])
    inputs = {slot.name: array for slot, array in zip(session.get_inputs(), arrays, strict=True)}
    return timed(lambda: session.run(None, inputs)[0])


def open_vino(setup: Setup) -> Result:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    arrays = exported_inputs(setup)
    # Left alone it would choose bfloat16 on a processor that has it.
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": torch.get_num_threads()}
    compiled = openvino.Core().compile_model(setup.onnx, "CPU", options)
    return timed(lambda: compiled(arrays)[0])


def fast_form(setup: Setup, batched: bool) -> Result:
    network = load_network("fomm", setup.checkpoint, torch.device(setup.device))
    portrait, frame = pictures(setup)
    source = network.encode(portrait, network.describe(portrait, None))
    frames = frame.repeat(network.batch_size if batched else 1, 1, 1, 1)
    return timed(lambda: network.generate(source, network.describe(frames, None)).image)


def render(setup: Setup, *options: str) -> Result:
    """What one more frame adds to a cold `facecast render` of the sample clip, 256 px high."""
    seconds = []
    for frames in (SHORT_CLIP, LONG_CLIP):
        with tempfile.TemporaryDirectory() as scratch:
            clip = Path(scratch, "clip.mp4")
            trim = [
                "-i",
                assets.fetch(assets.SAMPLE_CLIP),
                "-frames:v",
                str(frames),
                "-vf",
                "scale=-2:256",
                clip,
            ]
            subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", *trim], check=True)
            command = ["render", assets.fetch(assets.SAMPLE_PORTRAIT), clip, "-o", Path(scratch, "out")]
            model = ["--model", "fomm", "--checkpoint", setup.checkpoint, "--device", setup.device]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "facecast", *command, *model, *options],
                check=True,
                capture_output=True,
            )
            seconds.append(time.perf_counter() - start)
    return Result((seconds[1] - seconds[0]) / (LONG_CLIP - SHORT_CLIP))


def alone(contender: Callable[..., Result], *arguments: Any) -> Result:
    """Run in a fresh process, so that no runtime's threads get in the next one's way."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(contender, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    device = parser.parse_args().device
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(seeded_file(Path(scratch)), device)
        results = {"plain graph, PyTorch": alone(plain, setup)}
        if device == "cpu":
            results["plain graph, ONNX Runtime"] = alone(onnx_runtime, setup)
            results["plain graph, OpenVINO"] = alone(open_vino, setup)
        fastest = min(result.seconds for result in results.values())
        results["fast form, one frame at a time"] = alone(fast_form, setup, False)
        results["fast form, in batches"] = alone(fast_form, setup, True)
        for mode in ("face-replace", "motion-transfer", "animate"):
            results[f"facecast render, {mode}"] = render(setup, "--mode", mode)

    baseline = results["plain graph, PyTorch"]
    print(torch.cuda.get_device_name() if device == "cuda" else f"CPU, {torch.get_num_threads()} threads")
    print(f"{'':34}{'ms/frame':>9}{'x PyTorch':>11}{'x fastest':>11}{'max error':>11}")
    for name, (seconds, image) in results.items():
        error = "" if image is None else f"{abs(image - baseline.image).max():.0e}"
        ratios = f"{baseline.seconds / seconds:11.2f}{fastest / seconds:11.2f}"
        print(f"{name:34}{1000 * seconds:9.1f}{ratios}{error:>11}")


if __name__ == "__main__":
    main()
