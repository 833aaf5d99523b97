"""The actor's picture, changed as they were directed. The skin is warped, and the eyes and mouth painted."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch

from ...face import atlas
from ...face.aperture import Aperture
from ...face.captions import Captions, find_captions
from ...face.gaps import lid_gaps, lip_gaps, with_lid_gaps
from ...face.lines import SHADOW_TINT, expression_lines
from ...face.picture import Picture, feature_box
from ...face.pose import far_to_near, head_pose, ring_triangles, rings
from ...face.topology import EYES, IRISES, LIPS, MESH_POINTS, MOUTH, OUTLINE, closed_triangles
from ...imaging.geometry import Pose, smoothstep
from ...imaging.grid import Box, Grid
from ...imaging.pixels import look_up, over, planes
from ...imaging.raster import box_around, interpolate_triangles
from ...imaging.transfer import CPU, upload_each, upload_pixels
from ..inputs import Directed, Directing, Mattes
from ..stages.alpha_blending import alpha_blend, store
from ..stages.foreground import Foreground, actor_view, holdout_matte
from .eyes import eye_cover, moved_eye
from .mouth import mouth_inside
from .teeth import teeth_colour

RINGS, JAW_PULL = (1.12, 1.35), (0.6, 0.0)
"""The loops around the face, and how far each follows its outline."""
WARP_WIDTH = 200
"""Samples across the face at which the warp is worked out."""
SEEN_MOVE = (0.0008, 0.004)
"""In face widths. Between these a move goes from being left out to being whole."""
LIP_TRIM = 0.2
"""The share of a lip, at its inner edge, that is left out as it parts or meets the other."""
BORROWED = (0.03, 0.08)
"""Between these rises of the lids, in eye widths, an open eye from another frame takes over."""


class Patch(NamedTuple):
    box: Box
    pixels: np.ndarray
    """(H, W, 3) float32."""
    cover: np.ndarray

    def paste(self, output: np.ndarray, opacity: float = 1.0) -> Mattes:
        """Blend it into the output. Its mask is its hull and its occlusion too."""
        face, mask = upload_each([planes(self.pixels), opacity * self.cover[None]], CPU)
        (under,) = upload_pixels([output[self.box]], CPU)
        blended = alpha_blend(face, under, mask, mask.repeat(1, 2, 1, 1), output.dtype)
        return store([blended], [output], [self.box])[0]


class Retouched(NamedTuple):
    """A frame with its actor's own face changed as it was directed."""

    filmed: np.ndarray
    """The plate as it came."""
    directed: Directed
    """With a plate that has no captions."""
    captions: Captions | None
    patch: Patch | None
    """None if the actor is left as they are, or all that changes is off the picture."""

    def pasted(self) -> Retouched:
        """The frame with the patch in its plate, so that later stages see the actor as directed."""
        if not self.patch:
            return self
        self.patch.paste(plate := self.directed.plate.copy())
        return self._replace(directed=self.directed._replace(plate=plate))

    def held_out(self, grid: Grid) -> np.ndarray | None:
        """(H, W): the editor's holdout and any captions, or None if there is neither."""
        holdout, keeping = self.directed.holdout, self.directed.values["keep_occluders"]
        mattes = [] if holdout is None else [holdout_matte(holdout, self.filmed, grid)]
        mattes += [keeping * self.captions.on(grid)] if self.captions else []
        return np.max(mattes, 0) if mattes else None


class Retoucher:
    def __init__(self, draws_creases: bool) -> None:
        """A portrait that goes over the actor is given its creases directly."""
        self._draws_creases = draws_creases
        self._teeth = lru_cache(2)(lambda actor: teeth_colour(actor.usual))
        self._foreground = lru_cache(2)(lambda actor: Foreground(actor.usual, CPU))

    def __call__(self, directed: Directed) -> Retouched:
        captions = directed.actor and find_captions(directed.plate, directed.actor.landmarks)
        plate = captions.erased(directed.plate) if captions else directed.plate
        patch = directed.directing and self._patch(plate, directed.directing)
        return Retouched(directed.plate, directed._replace(plate=plate), captions, patch)

    @torch.inference_mode()
    def uncovered(self, retouched: Retouched) -> Patch | None:
        """The patch, less what stands in front of the actor."""
        directed, patch = retouched.directed, retouched.patch
        if not (patch and directed.directing):
            return None
        grid, actor = Grid.over(patch.box), directed.directing.before
        in_front = np.float32(0) if (held_out := retouched.held_out(grid)) is None else held_out
        if directed.values["keep_occluders"]:
            fine, seen, evidence = actor_view(retouched.filmed, None, actor)
            maps = upload_each([*map(planes, (atlas.coarser(fine), seen, evidence))], CPU)
            found = atlas.Wrapping(actor.landmarks, grid)(
                self._foreground(actor.atlas).find(*maps)[0, 0].numpy()
            )
            in_front = np.maximum(directed.values["keep_occluders"] * found, in_front)
        return patch._replace(cover=patch.cover * (1 - in_front))

    def _patch(self, plate: np.ndarray, directing: Directing) -> Patch | None:
        before, after = directing.before.landmarks, directing.after
        pose = head_pose(before)
        moved = np.linalg.norm((after - before)[:, :2], axis=1) > SEEN_MOVE[0] * pose.scale
        moved[MOUTH] |= directing.mouth is not None
        box = moved.any() and box_around(
            np.vstack([before[moved], after[moved]]), 0.25 * pose.scale, *plate.shape[1::-1]
        )
        if not box:
            return None
        own, grid = Picture.cut(plate, before, box), Grid.over(box)
        after, pose = grid.place(after), head_pose(own.landmarks)
        # The lids are painted, so the warp leaves them as far apart as they were.
        lids_kept = pose.place(with_lid_gaps(pose.remove(after), lid_gaps(pose.remove(own.landmarks))))
        lids_kept[MESH_POINTS:] = own.landmarks[MESH_POINTS:]
        mouth_change = max(_seen(lip_gaps(after - own.landmarks), pose), directing.mouth_share)
        pixels, cover = _warped(own, lids_kept, pose, mouth_change)

        if self._draws_creases and directing.creases.any():
            on_face = atlas.Wrapping(directing.after, grid, atlas.FINE_SIZE)
            lines = on_face(np.tensordot(directing.creases, expression_lines(), 1))
            pixels *= np.exp(lines[..., None] * np.array(SHADOW_TINT, np.float32))
            cover = np.maximum(cover, smoothstep(np.abs(lines), 0.002, 0.01))
        for side in (0, 1):
            _paint_eye(Picture(pixels, lids_kept), cover, after, side, pose, directing)
        if mouth_change:
            self._paint_mouth(Picture(pixels, after), cover, own, mouth_change, directing)
        return Patch(box, pixels, cover)

    def _paint_mouth(
        self, face: Picture, cover: np.ndarray, own: Picture, change: float, directing: Directing
    ) -> None:
        real = [(own, 1 - directing.mouth_share)]
        if directing.mouth:
            real.append(
                (
                    Picture.around(directing.mouth.read(), directing.mouth.landmarks, LIPS),
                    directing.mouth_share,
                )
            )
        if box := feature_box(*face, MOUTH, 0.1):
            inside, opening = mouth_inside(face, box, real, self._teeth(directing.before.atlas))
            _paint(face.pixels[box], cover[box], inside, change * opening)


def _warped(
    own: Picture, landmarks: np.ndarray, pose: Pose, mouth_change: float
) -> tuple[np.ndarray, np.ndarray]:
    """The picture with its face at these landmarks, and where that differs."""
    height, width = own.pixels.shape[:2]
    source, target = own.landmarks[:MESH_POINTS, :2].copy(), landmarks[:MESH_POINTS, :2]
    source[MOUTH] += mouth_change * LIP_TRIM * (source[LIPS] - source[MOUTH])
    around = rings(source, RINGS)
    pulled = around + np.concatenate([pull * (target - source)[OUTLINE] for pull in JAW_PULL])
    source, target = np.vstack([source, around]), np.vstack([target, pulled])
    triangles = np.vstack(
        [ring_triangles(MESH_POINTS, len(RINGS)), far_to_near(closed_triangles(), landmarks)]
    )

    coarse = Grid.over((slice(0, height), slice(0, width)), max(pose.scale / WARP_WIDTH, 1))
    corners, moves = coarse.place(target)[triangles], (source - target)[triangles]
    offsets = interpolate_triangles(corners, moves, coarse.height, coarse.width)
    cover = smoothstep(cv2.dilate(np.hypot(*offsets), np.ones((3, 3))) / pose.scale, *SEEN_MOVE)
    places = (
        cv2.resize(cv2.merge([*offsets]), (width, height)) + np.indices((width, height), np.float32).T + 0.5
    )
    return look_up(own.pixels, places, cv2.INTER_CUBIC), cv2.resize(cover, (width, height))


def _paint_eye(
    face: Picture, cover: np.ndarray, after: np.ndarray, side: int, pose: Pose, directing: Directing
) -> None:
    change = _seen((after - face.landmarks)[[*EYES[side], IRISES[side]]], pose)
    if not change or not (box := feature_box(*face, EYES[side], 0.6)):
        return
    grid = Grid.over(box)
    target, size = grid.place(after), (grid.height, grid.width)
    pixels, lids = moved_eye(face, target, side, *size), eye_cover(Aperture.of_eye(target, side), *size)
    if directing.eyes:
        gaps = (Aperture.of_eye(each, side).heights(np.array(0))[1] / 2 for each in (after, face.landmarks))
        source = Picture.around(directing.eyes.read(), directing.eyes.landmarks, EYES[side])
        borrowed, rim = moved_eye(source, target, side, *size), (lids * (1 - lids))[..., None]
        borrowed *= (face.pixels[box] * rim).sum((0, 1)) / ((borrowed * rim).sum((0, 1)) + 1e-6)
        pixels += smoothstep(np.subtract(*gaps), *BORROWED) * (borrowed - pixels)
    _paint(face.pixels[box], cover[box], pixels, change * lids)


def _paint(pixels: np.ndarray, cover: np.ndarray, paint: np.ndarray, weight: np.ndarray) -> None:
    pixels[:] = over(pixels, paint, weight)
    np.maximum(cover, smoothstep(weight, 0, 0.05), out=cover)


def _seen(moves: np.ndarray, pose: Pose) -> float:
    return float(smoothstep(np.abs(moves[:, :2]).max() / pose.scale, *SEEN_MOVE))
