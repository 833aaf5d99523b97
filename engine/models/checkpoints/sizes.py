"""A network's configuration, read from the shapes of its tensors and from an optional YAML file."""

from pathlib import Path
from typing import Any

import yaml

from ...core.errors import FacecastError
from ..keypoint.blocks import Pyramid
from ..keypoint.dense_motion import DenseMotionConfig
from ..keypoint.detector import DetectorConfig
from ..keypoint.generator import GeneratorConfig
from .weights import State

FLOW_SIDE = 64
"""Every published model reduces its crop to this before it looks for motion."""


def detector_config(state: State, **stated: Any) -> DetectorConfig:
    """`stated` gives the fields that no tensor does."""
    keypoints, _, kernel, _ = state["kp.weight"].shape
    found: dict[str, Any] = {
        "keypoints": keypoints,
        "hourglass": _hourglass(state, "predictor"),
        "stride": _stride(state, "down"),
        "jacobian_maps": len(state.get("jacobian.weight", ())) // 4,
        "kernel": kernel,
    }
    return DetectorConfig(**found | stated)


def generator_config(state: State, motion: dict[str, Any] | None = None, **stated: Any) -> GeneratorConfig:
    """`stated` gives the fields that no tensor does, and `motion` those of the dense motion network."""
    parts, _, kernel, _ = state["dense_motion_network.mask.weight"].shape
    found_motion: dict[str, Any] = {
        "keypoints": parts - 1,
        "hourglass": _hourglass(state, "dense_motion_network.hourglass"),
        "stride": _stride(state, "dense_motion_network.down"),
        "kernel": kernel,
        "occlusion": "dense_motion_network.occlusion.weight" in state,
    }
    dense_motion = DenseMotionConfig(**found_motion | (motion or {}))
    widths = [len(state["first.conv.weight"]), *_widths(state, "down_blocks.{}.conv")]
    found: dict[str, Any] = {
        "size": max(FLOW_SIDE * dense_motion.stride, GeneratorConfig.size),
        "motion": dense_motion,
        "encoder": Pyramid(widths[0], widths[-1], len(widths) - 1),
        "residual_blocks": len(_widths(state, "bottleneck.r{}.conv1")),
        "kernel": state["final.weight"].shape[-1],
    }
    return GeneratorConfig(**found | stated)


def read_upstream_config(path: Path) -> dict[str, Any]:
    """What the authors' YAML says and no tensor does, in the form of `Weights.config`."""
    try:
        document = yaml.safe_load(path.read_bytes())
        detector = document["model_params"]["kp_detector_params"]
        motion = document["model_params"]["generator_params"]["dense_motion_params"]
        shape = (document.get("dataset_params") or {}).get("frame_shape") or [GeneratorConfig.size]
        return {
            "size": int(shape[0]),
            "detector": {
                "stride": round(1 / detector.get("scale_factor", 1)),
                "temperature": float(detector.get("temperature", DetectorConfig.temperature)),
                "padding": int(detector.get("pad", DetectorConfig.padding)),
            },
            "motion": {
                "stride": round(1 / motion.get("scale_factor", 1)),
                "variance": float(motion.get("kp_variance", DenseMotionConfig.variance)),
            },
        }
    except (
        OSError,
        yaml.YAMLError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
    ) as error:
        raise FacecastError(
            f"{path} is not a FOMM configuration: use the authors' YAML file, or none"
        ) from error


def _widths(state: State, pattern: str) -> list[int]:
    """The output widths of a numbered run of convolutions."""
    widths: list[int] = []
    while (key := f"{pattern.format(len(widths))}.weight") in state:
        widths.append(len(state[key]))
    return widths


def _hourglass(state: State, name: str) -> Pyramid:
    down = _widths(state, name + ".encoder.down_blocks.{}.conv")
    up = _widths(state, name + ".decoder.up_blocks.{}.conv")
    return Pyramid(up[-1], down[-1], len(down))


def _stride(state: State, name: str) -> int:
    """The stride for which `Reduce` builds a kernel of this size."""
    return state[f"{name}.weight"].shape[-1] // 4 + 1 if f"{name}.weight" in state else 1
