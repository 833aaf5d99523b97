"""One 3D head for each London sitter, fitted to their ten photographs.

The landmark model sees the front and the three-quarter views. A profile gives its outline against the
backdrop and then, once the head is roughly in place, its optical flow from the three-quarter view.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from facecast.face.head import draw_head, facing, head_vertices, smooth_modes
from facecast.face.pose import head_pose, mean_face
from facecast.face.rig import face_rig
from facecast.face.topology import BROWS, EYES, LIPS, MESH_POINTS, NOSTRILS, OUTLINE, PROFILE_LINE
from facecast.imaging.geometry import Pose, smoothstep
from facecast.imaging.pixels import look_up
from facecast.media.pictures.stills import read_still
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from ..london import backdrop_matte, photograph

VIEWS = ("", "left45", "right45", "left90", "right90")
FITTED = "landmarks.npy"
"""The file of `Fitted.landmarks`, in the work folder."""
TRACKED = 3
"""The first so many of `VIEWS`."""
FEATURES = np.concatenate([*BROWS, *EYES, NOSTRILS, LIPS])
"""What optical flow can follow. A cheek has nothing to hold it by."""
NOSE_TIP = 4
LANDMARK_ERROR, OUTLINE_ERROR = (0.006, 0.012, 0.012, 0.012, 0.012), 0.0015
"""In face widths. Neighbouring landmarks err together, so theirs is large."""
FREE_SHAPE = ((0.3, 0.015), (0.07, 0.008))
"""The reaches and deviations, in face widths, of what no scanned head explains."""
ASYMMETRY = 0.3
STEPS, FLOW_ROUNDS = 200, 2


class Fitted(NamedTuple):
    shapes: np.ndarray
    """(sitters, 2, 468, 3): at rest and smiling, in the head's frame."""
    landmarks: np.ndarray
    """(sitters, 2, 5, 468, 3): in the pixels of each of `VIEWS`."""


def view_files(rest: Path) -> list[list[Path]]:
    """A sitter's `VIEWS` at rest and smiling, from their frontal photograph at rest."""
    stems = rest.stem, rest.stem.replace("rest", "smile")
    turned = rest.parent.with_name(f"{rest.parent.name}_turned")
    return [
        [turned / f"{stem}_{view}.jpg" if view else rest.with_stem(stem) for view in VIEWS] for stem in stems
    ]


def fit_sitters(rests: Sequence[Path], scanned_identities: np.ndarray) -> Fitted:
    files = [row for rest in rests for row in view_files(rest)]
    seen, trust = (
        np.zeros((len(files), len(VIEWS), MESH_POINTS, 3)),
        np.zeros((len(files), len(VIEWS), MESH_POINTS)),
    )
    distances = []
    for row, paths in enumerate(tqdm(files, mininterval=20)):
        pictures = [*map(read_still, paths)]
        seen[row, :TRACKED] = [photograph(each).landmarks[:MESH_POINTS] for each in pictures[:TRACKED]]
        trust[row, 0] = 1
        trust[row, 1:TRACKED] = [smoothstep(facing(each), -0.5, 0.2) for each in seen[row, 1:TRACKED]]
        distances.append([_beyond_outline(backdrop_matte(each)) for each in pictures[1:]])
        seen[row, TRACKED:] = [
            _in_profile(seen[row, 0], distance, side)
            for distance, side in zip(distances[-1][2:], (1, -1), strict=True)
        ]

    heads = _Heads(seen, scanned_identities, torch.tensor(np.array(distances)))
    heads.fit(seen, trust)
    for _ in range(FLOW_ROUNDS):
        for paths, targets, trusted, fitted in zip(
            files, seen, trust, heads.landmarks().detach().numpy(), strict=True
        ):
            for view in range(TRACKED, len(VIEWS)):
                quarter = view - 2
                pair = read_still(paths[quarter]), read_still(paths[view])
                targets[view, :, :2] = _flowed(*pair, targets[quarter], fitted[view])
                trusted[view, FEATURES] = smoothstep(facing(fitted[view]), 0.1, 0.4)[FEATURES]
        heads.fit(seen, trust)
    return Fitted(
        *(each.detach().unflatten(0, (-1, 2)).numpy() for each in (heads.shapes(), heads.landmarks()))
    )


def _beyond_outline(matte: np.ndarray) -> np.ndarray:
    """(H, W): each pixel's distance from the sitter, negative within them."""
    within = (cv2.GaussianBlur(matte, (0, 0), 1) > 0.5).astype(np.uint8)
    inside, outside = (cv2.distanceTransform(side, cv2.DIST_L2, 5) for side in (within, 1 - within))
    return cv2.GaussianBlur(outside - inside, (0, 0), 1)


def _in_profile(frontal: np.ndarray, distances: np.ndarray, side: int) -> np.ndarray:
    """The frontal landmarks, turned left at a `side` of 1 or right at -1, where they best fit the outline."""
    pose, best = head_pose(frontal), (np.inf, frontal)
    rows = np.arange(int(frontal[NOSE_TIP, 1]) - 70, int(frontal[NOSE_TIP, 1]) + 70, 2)
    within = distances[rows, ::side] < 0
    edge = np.arange(distances.shape[1])[::side][within.argmax(1)]
    for pitch in np.radians(np.arange(-20, 21, 4)):
        rotation = (
            cv2.Rodrigues(np.array([0, side * np.pi / 2, 0]))[0] @ cv2.Rodrigues(np.array([pitch, 0, 0]))[0]
        )
        turned = Pose(rotation, pose.scale, np.zeros(3)).place(pose.remove(frontal))
        shifts = np.column_stack([edge, rows, 0 * rows]) - turned[NOSE_TIP]
        x, y = (turned[PROFILE_LINE, :2] + shifts[:, None, :2]).astype(int).clip(0, len(distances) - 1).T
        errors = np.abs(distances[y, x]).clip(0, 12).mean(0)
        if errors.min() < best[0]:
            best = errors.min(), turned + shifts[errors.argmin()]
    return best[1]


def _flowed(quarter: np.ndarray, profile: np.ndarray, known: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """(468, 2): the landmarks of a profile, by optical flow from the three-quarter view posed at `guess`."""
    drawn = draw_head(head_vertices(guess), head_vertices(known)[:, :2], *profile.shape[:2])
    posed = np.where(drawn[2, ..., None] > 0, look_up(quarter, drawn[:2].transpose(1, 2, 0)), profile)
    before, after = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (posed, profile))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(before, after, np.empty(0))
    return guess[:, :2] + look_up(flow, guess[None, :, :2])[0]


class _Heads:
    """Rows are sitters at rest and smiling, by turns. Each shape's weights have a standard normal prior."""

    def __init__(self, start: np.ndarray, scanned_identities: np.ndarray, distances: Tensor) -> None:
        rig, smooth, rows = face_rig(), smooth_modes(FREE_SHAPE, 90, ASYMMETRY), len(start)
        bases = [
            2 * smooth,
            np.concatenate([rig.identities, scanned_identities, smooth]),
            np.concatenate([0.3 * rig.controls, 0.5 * smooth]),
        ]
        self._bases = [torch.tensor(basis, dtype=torch.float32).flatten(1) for basis in bases]
        self._weights = [
            torch.zeros(count, len(basis), requires_grad=True)
            for count, basis in zip((1, rows // 2, rows), bases, strict=True)
        ]
        poses = [head_pose(landmarks) for row in start for landmarks in row]
        self._rotations, self._scales, self._shifts = (
            torch.tensor(np.array(part), dtype=torch.float32).view(rows, len(VIEWS), *shape)
            for part, shape in zip(zip(*poses, strict=True), ((3, 3), (1, 1), (1, 3)), strict=True)
        )
        self._changes = torch.zeros(rows, len(VIEWS), 7, requires_grad=True)
        self._distances = distances.flatten(0, 1)[:, None]

    def shapes(self) -> Tensor:
        common, own, expression = (w @ basis for w, basis in zip(self._weights, self._bases, strict=True))
        at_rest = torch.tensor([0.25, 1.0]).repeat(len(own))[:, None]
        moves = common + own.repeat_interleave(2, 0) + at_rest * expression
        return torch.tensor(mean_face(), dtype=torch.float32) + moves.view(-1, MESH_POINTS, 3)

    def landmarks(self) -> Tensor:
        turn, shift, zoom = (0.1 * self._changes).split(3, 2)
        skew = torch.linalg.cross(turn[..., None, :], torch.eye(3).expand(*turn.shape, 3))
        rotations = torch.matrix_exp(skew) @ self._rotations
        turned = self.shapes()[:, None] @ rotations.mT * zoom[..., None].exp()
        return (turned + shift[..., None, :]) * self._scales + self._shifts

    def fit(self, seen: np.ndarray, trust: np.ndarray) -> None:
        target, weight = (
            torch.tensor(seen[..., :2], dtype=torch.float32),
            torch.tensor(trust, dtype=torch.float32),
        )
        weight[..., OUTLINE.tolist()] *= 0.5
        errors = torch.tensor(LANDMARK_ERROR)[:, None, None] * self._scales
        optimiser = torch.optim.Adam(
            [{"params": self._weights}, {"params": [self._changes]}], betas=(0.9, 0.99)
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, [0.06, 0.02], STEPS, pct_start=0.1, cycle_momentum=False
        )
        for _ in range(STEPS):
            points = self.landmarks()[..., :2]
            places = points[:, 1:].flatten(0, 1)[:, None] * 2 / self._distances.shape[2] - 1
            beyond = functional.grid_sample(self._distances, places, align_corners=False)[:, 0, 0]
            beyond = beyond / (OUTLINE_ERROR * self._scales[:, 1:].reshape(-1, 1))
            # The sitters turned between photographs, but the camera stayed where it was.
            zooms = (0.1 * self._changes[..., 6]).exp() * self._scales[..., 0, 0]
            loss = (
                (weight * _robust(((points - target) / errors).square().sum(3))).sum()
                + _robust(beyond.unflatten(0, (-1, 4))[:, 2:, PROFILE_LINE].square()).sum()
                + _robust(beyond.relu().square()).sum()
                + sum(each.square().sum() for each in self._weights)
                + ((zooms / zooms[:, :TRACKED].mean(1, keepdim=True)).log() / 0.02).square().sum()
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()


def _robust(squares: Tensor) -> Tensor:
    """The squares while they are small, and growing as their roots beyond two deviations."""
    return 8 * ((1 + squares / 4).sqrt() - 1)
