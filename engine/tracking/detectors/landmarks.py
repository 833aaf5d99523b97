"""MediaPipe's attention mesh, whose lips and lids are far truer than its plain one's.

The file needs three custom operators that LiteRT lacks. They only cut the lips and eyes out of a feature map
and put the answers back, so the graph is split around them and that much is done here.
"""

from contextlib import suppress
from copy import copy
from functools import cache
from typing import Any
from zipfile import BadZipFile

import cv2
import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from ...face.topology import IRISES, MESH_POINTS, UPPER_LIDS
from ...imaging.geometry import as_complex, as_points
from ...system import assets
from .lite import LiteModel

SIZE = 192
FEATURE_STRIDE = 4
PATCH = 16


def find_landmarks(crop: np.ndarray) -> tuple[np.ndarray, float]:
    """(478, 3) landmarks in the pixels of a (SIZE, SIZE, 3) crop in 0..1, and the logit of a face."""
    trunk, heads, windows = _model()
    features, mesh, presence = trunk(crop)
    landmarks = np.zeros((MESH_POINTS + 10, 3))
    landmarks[:MESH_POINTS] = mesh.reshape(-1, 3)
    matrices = [_window_matrix(landmarks, window) for window in windows]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patches = [
        cv2.warpAffine(features, matrix / FEATURE_STRIDE, (PATCH, PATCH), flags=flags) for matrix in matrices
    ]

    lips, left_eye, right_eye = (window["subset_idxs"] for window in windows)
    left_iris, right_iris = IRISES[:, None] + np.arange(5)
    parts = (lips, left_eye, left_iris, right_eye, right_iris)
    for part, points, window in zip(parts, heads(*patches), (0, 1, 1, 2, 2), strict=True):
        landmarks[part, :2] = points / FEATURE_STRIDE @ matrices[window][:, :2].T + matrices[window][:, 2]
    landmarks[left_iris, 2], landmarks[right_iris, 2] = landmarks[UPPER_LIDS, 2].mean(1)
    return landmarks, presence.item()


@cache
def _model() -> tuple[LiteModel, LiteModel, list[dict[str, Any]]]:
    trunk, heads, *windows = _parts()
    return LiteModel(trunk), LiteModel(heads), [*map(flexbuffers.Loads, windows)]


def _parts() -> list[bytes]:
    """The model before and after its custom operators, and their options. They are kept, as it takes long."""
    source = assets.fetch(assets.FACE_LANDMARKS)
    kept = assets.home() / "assets" / f"{source.stem}-{assets.FACE_LANDMARKS.sha256[:12]}.npz"
    with suppress(OSError, BadZipFile, EOFError, ValueError), np.load(kept) as stored:
        return [part.tobytes() for part in stored.values()]
    parts = _split(source.read_bytes())
    with suppress(OSError):  # The folder may be read-only. A file cut short fails its checksums.
        np.savez(kept, *(np.frombuffer(part, np.uint8) for part in parts))
    return parts


def _split(content: bytes) -> list[bytes]:
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    windows, cutters, placers = (
        [step for step in graph.operators if model.operatorCodes[step.opcodeIndex].customCode == name]
        for name in (b"Landmarks2TransformMatrix", b"TransformTensorBilinear", b"TransformLandmarks")
    )
    mesh, *_, presence = graph.outputs
    return [
        _between(model, graph.inputs, [cutters[0].inputs[0], mesh, presence]),
        _between(model, [step.outputs[0] for step in cutters], [step.inputs[0] for step in placers]),
        *(bytes(window.customOptions) for window in windows),
    ]


def _window_matrix(landmarks: np.ndarray, window: dict[str, Any]) -> np.ndarray:
    """(2, 3): from a patch's pixels to the crop's. The patch is a level box around some of the landmarks."""
    points = as_complex(landmarks)
    turn = np.exp(1j * np.angle(points[window["right_rotation_idx"]] - points[window["left_rotation_idx"]]))
    level = as_points(points[window["subset_idxs"]] / turn)
    low, high = level.min(0), level.max(0)
    extent = (high - low) * (window["scale_x"], window["scale_y"])
    corner = complex(*(low + high - extent) / 2)
    return as_points(turn * np.array([extent[0] / PATCH, 1j * extent[1] / PATCH, corner])).T


def _between(model: Any, inputs: list[int], outputs: list[int]) -> bytes:
    """The part of a model that makes the tensors `outputs` from the tensors `inputs`."""
    graph, needed, steps = copy(model.subgraphs[0]), set(outputs), []
    for step in reversed(graph.operators):
        if needed.intersection(step.outputs).difference(inputs):
            steps.append(step)
            needed.update(step.inputs)
    graph.operators, graph.inputs, graph.outputs = steps[::-1], inputs, outputs
    part = copy(model)
    part.subgraphs, part.metadata, part.signatureDefs = [graph], None, None
    builder = flatbuffers.Builder(1 << 22)
    builder.Finish(part.Pack(builder), b"TFL3")
    return bytes(builder.Output())
