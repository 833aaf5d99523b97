"""Checkpoint files with seeded weights, keyed like the published ones."""

from functools import cache

import torch
from facecast.models.keypoint.blocks import Pyramid
from facecast.models.keypoint.dense_motion import DenseMotionConfig
from facecast.models.keypoint.detector import Detector, DetectorConfig
from facecast.models.keypoint.generator import Generator, GeneratorConfig
from golden import seeded

TINY_DETECTOR = DetectorConfig(hourglass=Pyramid(4, 16, 2))
TINY_GENERATOR = GeneratorConfig(
    motion=DenseMotionConfig(hourglass=Pyramid(4, 16, 2)), encoder=Pyramid(4, 16, 2), residual_blocks=1
)


def seeded_state(module):
    """Weights for any module, under which activations neither saturate nor fade."""
    state = module.state_dict()
    fixed = {key: value for key, value in state.items() if key.endswith("down.weight")}
    if "jacobian.bias" in state:
        fixed["jacobian.bias"] = state["jacobian.bias"]
    drawn = (key for key in state if key not in fixed)
    return {key: torch.from_numpy(seeded.tensor(key, list(state[key].shape))) for key in drawn} | fixed


def tiny_parts(detector=TINY_DETECTOR, generator=TINY_GENERATOR):
    return {"kp_detector": seeded_state(Detector(detector)), "generator": seeded_state(Generator(generator))}


@cache
def seeded_parts(model="fomm"):
    """The full-size weights behind the golden outputs. They are shared, so do not change them."""
    return {
        part: {key: torch.from_numpy(value) for key, value in state.items()}
        for part, state in seeded.checkpoint(model).items()
    }


def save_legacy(content, path):
    torch.save(content, path, _use_new_zipfile_serialization=False)
    return path


def tiny_fomm(folder):
    return save_legacy(tiny_parts(), folder / "tiny-cpk.pth.tar")


def seeded_file(folder, model="fomm"):
    return save_legacy(seeded_parts(model), folder / f"{model}-cpk.pth.tar")
