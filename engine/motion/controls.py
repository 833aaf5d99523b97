"""The controls that an editor keys, as changes to a face's shape: (478, 3), in the head's own frame."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from ..face.brows import knitting
from ..face.gaps import eye_handles, lid_gaps, lip_gaps, with_lid_gaps, with_lip_gaps
from ..face.measures import NARROWEST_REST, eye_opening, eye_openness, eye_widths, iris_offsets, mouth_opening
from ..face.pose import mean_face
from ..face.rig import face_rig
from ..face.topology import LIPS, MESH_POINTS
from ..imaging.geometry import smoothstep

EYE_CONTROLS = ("blink", "wink", "gaze_x", "gaze_y", "brows")
MOUTH_CONTROLS = ("smile", "jaw", "pucker")
HEAD_CONTROLS = ("pitch", "yaw", "roll")

BLENDS = {
    "smile": ({"smile": 0.5, "grin": 0.7}, {"mouthFrown": 0.8, "mouthShrugLower": 0.2}),
    "brows": ({"browInnerUp": 0.7, "browOuterUp": 0.7}, {"browDown": 0.7}),
    "pucker": ({"mouthPucker": 0.75, "mouthFunnel": 0.15}, {"mouthStretch": 0.3, "mouthDimple": 0.3}),
    "jaw": (
        {"jawOpen": 1.0, "mouthLowerDown": 0.35, "mouthUpperUp": 0.35},
        {"mouthPress": 0.5},
    ),
}
"""The rig's weights at 1 and at -1."""
WIDE_OPEN = 0.2
"""The gap between the lips at `jaw` 1, in face widths."""
NARROWING = 0.25
"""The share of its width that the mouth loses at `pucker` 1."""
SEALING = np.array([0.9, 0.9, 0.8, 0.45, 0, 0, 0, 0.45, 0.8, 0.9, 0.9])[:, None]
"""And of each gap along the lips: rounded ones meet at the sides, and leave a hole in the middle."""
GRIN, GRIN_GAP = (0.35, 1.0), 0.065
"""Between these smiles the lips part, and by so much."""
GAZE = np.array([0.2, -0.11])
"""How far the irises go at 1, right and down, in eye widths."""
LID_FOLLOWING = (0.3, 0.15)
"""The share of its opening that an eye loses in looking down, and gains in looking up."""
OPEN_PERCENTILE = 65
"""Of a person's frames, by how open their eyes are: above their blinks, and below their stares."""


class Rest(NamedTuple):
    """A person with every control at 0."""

    shape: np.ndarray
    """(468, 3)"""
    lid_gaps: np.ndarray
    opening: np.ndarray
    gaze: np.ndarray

    @classmethod
    def of(cls, shapes: np.ndarray) -> Rest:
        usual = shapes[
            np.argsort([eye_opening(shape).sum() for shape in shapes])[len(shapes) * OPEN_PERCENTILE // 100]
        ]
        shut = np.maximum(1 - eye_opening(usual) / NARROWEST_REST, 0)[:, None, None]
        gaps = lid_gaps(usual) + shut * (lid_gaps(mean_face()) - lid_gaps(usual))
        gaze = np.median([iris_offsets(shape).mean(0) for shape in shapes], 0)
        return cls(face_rig().rest(shapes), gaps, np.maximum(eye_opening(usual), NARROWEST_REST), gaze)


def performed(shape: np.ndarray, rest: Rest) -> dict[str, float]:
    """The controls that come nearest to a shape."""
    left, right = closures(shape, rest)
    gaze = (iris_offsets(shape).mean(0) - rest.gaze) / GAZE * (1 - min(left, right))
    values = dict(zip(BLENDS, _readout() @ (shape[:MESH_POINTS] - rest.shape)[:, :2].ravel(), strict=True))
    values |= {"blink": min(left, right), "wink": right - left, "gaze_x": gaze[0], "gaze_y": gaze[1]}
    values["jaw"] = max(mouth_opening(shape), 0) / WIDE_OPEN
    return {name: float(np.clip(value, -1, 1)) for name, value in values.items()}


def closures(shape: np.ndarray, rest: Rest) -> np.ndarray:
    """(2,): 0 for an eye that is open, and 1 for one that is shut."""
    return np.maximum(1 - eye_openness(shape, rest.opening), 0)


def directed(shape: np.ndarray, rest: Rest, changes: Mapping[str, float], grin: float = 1.0) -> np.ndarray:
    """The shape with `changes` added to its controls. A broad smile parts the lips as far as `grin`."""
    before = performed(shape, rest)
    after = {name: value + changes.get(name, 0.0) for name, value in before.items()}
    if after["smile"] > before["smile"] and after["jaw"] >= before["jaw"]:
        parting = smoothstep(after["smile"], *GRIN) * min(2 * (after["smile"] - before["smile"]), 1)
        after["jaw"] += grin * parting * max(GRIN_GAP / WIDE_OPEN - before["jaw"], 0)

    moved = shape.copy()
    for name, ends in _moves().items():
        moved[:MESH_POINTS] += np.tensordot(_sides(after[name]) - _sides(before[name]), ends, 1)
    if after["jaw"] < before["jaw"]:  # Lips of any shape must meet all along.
        moved = with_lip_gaps(moved, lip_gaps(shape) * max(after["jaw"], 0) / max(before["jaw"], 1e-6))
    if after["pucker"] > max(before["pucker"], 0):
        wanted, had = (1 - SEALING * np.clip(each["pucker"], 0, 1) for each in (after, before))
        moved = with_lip_gaps(moved, lip_gaps(moved) * wanted / had)

    gaze = np.array([after[name] - before[name] for name in ("gaze_x", "gaze_y")])
    moved[MESH_POINTS:, :2] += np.repeat(np.outer(eye_widths(shape), gaze.clip(-1.5, 1.5) * GAZE), 5, 0)
    following = 1 + np.interp(gaze[1], (-1, 0, 1), (-LID_FOLLOWING[0], 0, LID_FOLLOWING[1]))
    return with_lid_gaps(moved, following * _lids(shape, rest, after))


def creases(before: Mapping[str, float], after: Mapping[str, float]) -> np.ndarray:
    """(3,): how much more a face smiles, raises its brows and frowns."""
    smile, brows = (_sides(after[name]) - _sides(before[name]) for name in ("smile", "brows"))
    return np.array([smile[0], *brows])


def _lids(shape: np.ndarray, rest: Rest, controls: Mapping[str, float]) -> np.ndarray:
    had = closures(shape, rest)[:, None, None]
    wanted = np.clip(controls["blink"] + np.maximum(np.array([-1, 1]) * controls["wink"], 0), 0, 1)[
        :, None, None
    ]
    closing, opening = (
        np.maximum(wanted - had, 0) / (1 - had + 1e-6),
        np.maximum(had - wanted, 0) / (had + 1e-6),
    )
    return lid_gaps(shape) * (1 - closing) + opening * (rest.lid_gaps - lid_gaps(shape))


def _sides(value: float) -> np.ndarray:
    return np.clip([value, -value], 0, 1.25)


@cache
def _moves() -> dict[str, np.ndarray]:
    """(2, 468, 3) for each of `BLENDS`. None moves the lids apart, and only an opening jaw the lips."""
    rig, moves = face_rig(), {}
    for name, ends in BLENDS.items():
        positive, negative = (with_lid_gaps(rig.moves(rig.named(end)), 0) for end in ends)
        positive = (
            positive * WIDE_OPEN / mouth_opening(positive) if name == "jaw" else with_lip_gaps(positive, 0)
        )
        moves[name] = np.array([positive, with_lip_gaps(negative, 0)])
    width, change = (np.diff(each[LIPS[[0, 10]], 0]) for each in (mean_face(), moves["pucker"][0]))
    moves["pucker"][..., 0] *= -NARROWING * width / change
    moves["brows"][1] += knitting()[:MESH_POINTS]
    return moves


@cache
def _readout() -> np.ndarray:
    """(4, 936): least squares, from a change of shape to the values of `BLENDS`."""
    beyond_lids = ~eye_handles().any(1, keepdims=True)  # Or a blink would read as a frown.
    return np.linalg.pinv(np.array([(ends[0, :, :2] * beyond_lids).ravel() for ends in _moves().values()]).T)
