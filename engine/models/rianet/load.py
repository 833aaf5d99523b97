"""A RIA-Net from our own weights or from a MoTrans checkpoint."""

import math
import re

from ...system.nested import updated
from ..checkpoints.sizes import generator_config
from ..checkpoints.weights import State, Weights
from .estimator import STRIDE
from .model import RiaNet, RiaNetConfig

MOTRANS_LABEL = "MoTrans weights"
MOTRANS_NAMES = {
    r"transformer\.keypoint_token": "motion_tokens",
    r"transformer\.pos_embedding": "positions",
    r"transformer\.patch_to_embedding": "patch_embedding",
    r"transformer\.mlp_head_jacobian": "jacobian_head",
    r"transformer\.mlp_head": "point_head",
    r"transformer\.transformer\.": "",
    r"0\.fn\.norm": "attention.norm",
    r"0\.fn\.fn\.to_qkv": "attention.qkv",
    r"0\.fn\.fn\.to_out\.0": "attention.out",
    r"1\.fn\.norm": "feed_forward.norm",
    r"1\.fn\.fn\.net\.0": "feed_forward.expand",
    r"1\.fn\.fn\.net\.3": "feed_forward.out",
}
ADDED_BRANCHES = re.compile(r"(temporal|landmarks|forecast_head|layers\.\d+\.semantic)\.")
TED_SIZE = 384


def build(weights: Weights) -> RiaNet:
    if "transformer.keypoint_token" in weights.parts["kp_detector"]:
        return _from_motrans(weights.parts["kp_detector"], weights.parts["generator"])
    model = RiaNet(updated(RiaNetConfig(), weights.config["ria_net"]), weights.config["label"])
    for name, part in model.named_children():
        part.load_state_dict(weights.parts[name])
    return model


def _from_motrans(estimator: State, generator: State) -> RiaNet:
    """RIA-Net's own branches are left at zero, so the result computes what MoTrans does."""
    estimator = {_our_name(key): value for key, value in estimator.items()}
    size = STRIDE * math.isqrt(estimator["positions"].shape[1])
    # Skips have no parameters. Of the three published models only TED's, the one at 384 px, is without them.
    sizes = generator_config(generator, size=size, skips=size != TED_SIZE, align_corners=False)
    model = RiaNet(RiaNetConfig(generator=sizes), MOTRANS_LABEL)
    added = {key: value for key, value in model.kp_detector.state_dict().items() if ADDED_BRANCHES.match(key)}
    model.kp_detector.load_state_dict(added | estimator)
    model.generator.load_state_dict(generator)
    return model


def _our_name(key: str) -> str:
    for theirs, ours in MOTRANS_NAMES.items():
        key = re.sub(theirs, ours, key)
    return key
