"""Finding faces and their landmarks in one uint8 RGB image."""

from collections.abc import Iterator

import cv2
import numpy as np

from ...face.head import HANDING_OVER
from ...face.pose import face_crop, head_pose, turn_away
from ...face.topology import MESH_POINTS, UPPER_LIDS
from ...imaging.geometry import Similarity, as_complex, as_points, smoothstep, unit_square
from ...system import assets
from .frontalising import with_features
from .landmarks import SIZE as LANDMARK_SIZE
from .landmarks import find_landmarks
from .lite import model_input, run_model

DETECTOR_SIZE = 192
DETECTOR_CELLS = 48
FACE_MARGIN = 1.5
SURE_PRESENCE, LIKELY_PRESENCE, KEEP_PRESENCE = 21, 12, 1
"""Logits. Most clear faces score over the first, and an ear or a fold of cloth up to 17.
A face that is being followed may be half hidden."""
IN_PLACE = 0.25
"""A fit that strays further from its crop, as `_apart` measures, may have slid from a profile to its ear."""
FIND_ERROR, KEEP_ERROR, HOPELESS_ERROR = 0.035, 0.05, 0.12
"""Of a `HeadFit`. Above the last, a better crop would not help."""
LEAST_SEEN = 0.6
FAR_CHEEK_SHOWS = (22.0, 34.0)
"""Degrees from the camera between which a cheek comes to stand against the background."""


def views(width: int, height: int, zoom: float = 1, turn: complex = 1) -> Iterator[Similarity]:
    """Overlapping square crops that cover an image, each `1 / zoom` of its longer side."""
    side = max(width, height) / zoom

    def centres(length: int) -> np.ndarray:
        count = int(np.ceil((length - side) / (0.8 * side))) + 1
        return np.linspace(side / 2, length - side / 2, count) if count > 1 else np.array([length / 2])

    return (Similarity(turn * side / 2, complex(x, y)) for y in centres(height) for x in centres(width))


def detect_faces(image: np.ndarray, view: Similarity) -> list[Similarity]:
    """A crop, ready for `fit_face`, for each face in `view`, the surest first."""
    square = model_input(image, view, DETECTOR_SIZE, cv2.BORDER_CONSTANT)
    boxes, logits = run_model(assets.FACE_DETECTOR, square * 2 - 1)
    crops: list[Similarity] = []
    for cell in sorted(np.flatnonzero(logits > 0), key=lambda cell: -logits[cell, 0]):
        offset, size, left_eye, right_eye = as_complex(boxes[cell, :8].reshape(4, 2))
        row, column = divmod(cell, DETECTOR_CELLS)
        centre = complex(column + 0.5, row + 0.5) * DETECTOR_SIZE / DETECTOR_CELLS + offset
        spin = np.exp(1j * np.angle(right_eye - left_eye)) * FACE_MARGIN * max(size.real, size.imag) / 2
        crops.append(view @ unit_square(DETECTOR_SIZE).inverse() @ Similarity(spin, centre))
    return distinct(crops)


def distinct(crops: list[Similarity]) -> list[Similarity]:
    """The first of the crops at each place."""
    kept: list[Similarity] = []
    for crop in crops:
        if not any(same_place(crop, other) for other in kept):
            kept.append(crop)
    return kept


def same_place(crop: Similarity, other: Similarity) -> bool:
    return abs(crop.shift - other.shift) < 0.4 * max(crop.scale, other.scale)


def bounding_crop(points: np.ndarray, rightwards: complex, margin: float) -> Similarity:
    """The square around (N, 2 or more) points, `margin` times their longer side, turned to `rightwards`."""
    turn = np.exp(1j * np.angle(rightwards))
    level = as_points(as_complex(points) / turn)
    low, high = level.min(0), level.max(0)
    return Similarity(turn * margin * max(*(high - low), 1) / 2, turn * complex(*(low + high)) / 2)


def landmark_crop(landmarks: np.ndarray) -> Similarity:
    left, right = as_complex(landmarks[[UPPER_LIDS[0, 0], UPPER_LIDS[1, -1]]])
    eyes, level = np.exp(1j * np.angle(right - left)), (crop := face_crop(landmarks, 1)).spin / crop.scale
    turned = smoothstep(turn_away(head_pose(landmarks)), *HANDING_OVER)  # In profile the eyes coincide.
    return bounding_crop(landmarks[:MESH_POINTS], eyes + turned * (level - eyes), FACE_MARGIN)


def fit_face(image: np.ndarray, crop: Similarity, expected: bool = False) -> np.ndarray | None:
    """(478, 3) landmarks in pixels, or None if there is no face in or near `crop`."""
    landmarks = _by_either_model(image, crop, expected)
    if landmarks is not None and (share := smoothstep(turn_away(head_pose(landmarks)), *FAR_CHEEK_SHOWS)):
        from ..parser.silhouette import silhouette_moves  # It needs torch.

        landmarks[:MESH_POINTS, :2] += share * silhouette_moves(image, landmarks)
    return landmarks


def _by_either_model(image: np.ndarray, crop: Similarity, expected: bool) -> np.ndarray | None:
    """The landmark model is quick, and the parser is asked only as the head turns beyond what that knows."""
    landmarks, presence = by_landmark_model(image, crop)
    own_crop, is_kept = landmark_crop(landmarks), expected and presence > KEEP_PRESENCE
    is_sure = presence > SURE_PRESENCE or (is_kept and _apart(own_crop, crop) < IN_PLACE)
    if is_sure and turn_away(head_pose(landmarks)) <= HANDING_OVER[0]:
        return landmarks
    is_likely = expected or presence > LIKELY_PRESENCE
    if (parsed := _by_parser(image, own_crop if is_sure else crop, is_likely)) is None:
        return landmarks if is_sure or is_kept else None
    if _apart(own_crop, parsed_crop := landmark_crop(parsed)) > IN_PLACE:
        landmarks, presence = by_landmark_model(image, parsed_crop)
    if presence <= KEEP_PRESENCE or _apart(landmark_crop(landmarks), parsed_crop) > 2 * IN_PLACE:
        return parsed
    return _handed_over(landmarks, parsed)


def _handed_over(landmarks: np.ndarray, parsed: np.ndarray) -> np.ndarray:
    turn = turn_away(head_pose(landmarks))
    # The landmark model reads a profile as half turned, so the parser's angle counts too.
    share = smoothstep((turn + turn_away(head_pose(parsed))) / 2, *HANDING_OVER) * smoothstep(
        turn, HANDING_OVER[0], HANDING_OVER[0] + 5
    )
    parsed[:, 2] += (landmarks - parsed)[:, 2].mean()
    return (landmarks + share * (parsed - landmarks)).astype(np.float32)


def by_landmark_model(image: np.ndarray, crop: Similarity) -> tuple[np.ndarray, float]:
    """(478, 3) landmarks in pixels, and the logit of a face."""
    for _ in range(3):
        points, presence = find_landmarks(model_input(image, crop, LANDMARK_SIZE))
        landmarks = (crop @ unit_square(LANDMARK_SIZE).inverse()).in_space(points)
        # The model is only accurate on a face that is centred and level.
        tried, crop = crop, landmark_crop(landmarks)
        if _apart(crop, tried) < 0.08:
            break
    return landmarks.astype(np.float32), presence


def _by_parser(image: np.ndarray, crop: Similarity, expected: bool) -> np.ndarray | None:
    from ..parser import decoders, fitting, network  # These need torch.

    for _ in range(3):
        fit = fitting.fit_head(*network.parse_head(model_input(image, crop, decoders.SIZE)))
        if fit is None or fit.error > HOPELESS_ERROR:
            return None
        landmarks = crop.in_space(fit.landmarks)
        tried, crop = crop, face_crop(landmarks, decoders.WIDTHS)
        if _apart(crop, tried) < 0.2:
            break
    assert fit
    is_face = fit.error < (KEEP_ERROR if expected else FIND_ERROR) and fit.seen > LEAST_SEEN
    return with_features(image, landmarks).astype(np.float32) if is_face else None


def _apart(crop: Similarity, other: Similarity) -> float:
    return (abs(crop.shift - other.shift) + abs(crop.spin - other.spin)) / crop.scale


def find_faces(image: np.ndarray) -> list[np.ndarray]:
    """The landmarks of every face in a still, from left to right, however small or turned."""
    height, width = image.shape[:2]
    found: list[np.ndarray] = []
    for turn in (1, 1j, -1j, -1):
        for view in (view for zoom in (0.6, 1, 2, 4) for view in views(width, height, zoom, turn)):
            for crop in detect_faces(image, view):
                if is_new(crop, found) and (face := fit_face(image, crop)) is not None:
                    found += [face] if is_new(landmark_crop(face), found) else []
        if found:
            break
    return sorted(found, key=lambda face: face[:, 0].mean())


def is_new(crop: Similarity, faces: list[np.ndarray]) -> bool:
    return not any(same_place(crop, landmark_crop(face)) for face in faces)
