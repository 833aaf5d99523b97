"""What no London sitter wears: glasses, a long fringe, a full beard, a scarf."""

from collections.abc import Sequence

import cv2
import numpy as np
from facecast.face.head import draw_head, facing, head_vertices, with_collar
from facecast.face.pose import head_pose, mean_face
from facecast.face.topology import BROWS, LIPS, LOWER_LIDS, MOUTH, UPPER_LIDS
from facecast.imaging.geometry import as_points, smoothstep
from facecast.imaging.raster import SUBPIXEL_BITS, convex_hull, fill_outline
from facecast.tracking.parser.decoders import SIZE

from ..occluders import Occluder, reduced
from ..randomness import Draws

DRAWN = 2 * SIZE
CHIN, NOSTRIL_LINES = 152, ([60, 75], [290, 305])
# fmt: off
WRINKLES = ([104, 69, 108, 151, 337, 299, 333], [107, 55, 193], [336, 285, 417], [122, 6, 351],
            [189, 193, 168, 417, 413],
            [129, 203, 206, 216, 212, 202], [358, 423, 426, 436, 432, 422], [228, 229, 230, 231, 232],
            [448, 449, 450, 451, 452], [226, 35, 143], [446, 265, 372], [83, 18, 313],
            [30, 29, 27, 28, 56], [260, 259, 257, 258, 286])
"""The landmarks along each line that age or an expression deepens."""
# fmt: on
HAIR_COLOURS = (
    (0.05, 0.04, 0.04),
    (0.12, 0.08, 0.06),
    (0.3, 0.2, 0.13),
    (0.45, 0.22, 0.1),
    (0.7, 0.56, 0.38),
    (0.65, 0.64, 0.62),
)


class Wardrobe(Draws):
    def __init__(self, seed: int) -> None:
        super().__init__(seed, SIZE, SIZE)

    def hair_colour(self) -> np.ndarray:
        return (
            self._pick(HAIR_COLOURS) * np.exp(self._random.normal(0, 0.2) + self._random.normal(0, 0.04, 3))
        ).astype(np.float32)

    def glasses(self, landmarks: np.ndarray, face: np.ndarray) -> tuple[Occluder, Occluder]:
        """The lenses, which only tint the face unless they are dark, and the frame."""
        pose = head_pose(landmarks)
        frame, lenses = np.zeros((2, DRAWN, DRAWN), np.uint8)
        half = np.array([self._uniform(0.155, 0.205), self._uniform(0.075, 0.16)])
        height, depth = self._uniform(-0.22, -0.13), self._uniform(-0.25, -0.17)
        circle = as_points(np.exp(2j * np.pi * np.arange(40) / 40))
        unit = np.sign(circle) * np.abs(circle) ** self._uniform(0.35, 1)
        unit[:, 0] *= 1 - self._uniform(0, 0.18) * unit[:, 1]
        thickness, brow_bar = self._pick((1, 1, 1, 2, 2, 3, 4, 6, 8)), self._pick((0, 0, 2, 4))
        arm = thickness + self._pick((0, 1, 4))

        def pixels(points: np.ndarray) -> list[np.ndarray]:
            return [((pose.place(points)[:, :2] * DRAWN / SIZE - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)]

        for side in (-1, 1):
            flat = half * unit + (side * (half[0] + 0.05), height)
            rim = np.column_stack([flat, depth + 0.4 * flat[:, 0] ** 2])
            hinge = np.array([side * 0.47, height - 0.45 * half[1], depth + 0.1])
            lines = [(rim[[*range(40), 0]], thickness), (rim[22:39], thickness + brow_bar)]
            lines.append(
                (
                    np.array(
                        [
                            (side * 0.06, height - 0.4 * half[1], depth),
                            (0, height - 0.55 * half[1], depth - 0.01),
                        ]
                    ),
                    thickness + 1,
                )
            )
            if side * pose.rotation[2, 0] < 0.15:
                lines.append(
                    (np.array([hinge * (0.85, 1, 1) - (0, 0, 0.03), hinge, (side * 0.52, -0.2, 0.55)]), arm)
                )
            if side * pose.rotation[2, 0] < 0.93:
                cv2.fillPoly(lenses, pixels(rim), (255,), shift=SUBPIXEL_BITS)
                for points, width in lines:
                    cv2.polylines(frame, pixels(points), False, (255,), width, cv2.LINE_AA, SUBPIXEL_BITS)
        frame, lenses = (reduced(each, SIZE) / 255 for each in (frame, lenses))
        paint = self._random.uniform(0.7, 1.3, 3) * self._pick((0.03, 0.06, 0.12, 0.2, 0.35, 0.7))
        paint = paint * np.exp(self._pick((0.1, 0.4, 0.8)) * self._field(20))
        if thickness < 3 and self._chance(0.5):  # Wire, which shines and lets the skin's colour through.
            paint = face * np.exp(self._uniform(-1.2, -0.1) + self._uniform(0, 0.6) * self._field(30))
        if self._chance(0.13):
            return (lenses * 0, face), (
                np.maximum(frame, lenses),
                (face * self._uniform(0, 0.3) * (1 - frame) + frame * paint).clip(0, 1),
            )
        glint = self._pick((0, 0, 0.1, 0.3)) * smoothstep(self._field(12), 0.5, 1.5)
        return (lenses, face * self._uniform(0.75, 1.05) + glint), (frame, paint.clip(0, 1))

    def locks(self, landmarks: np.ndarray, colour: np.ndarray) -> Occluder:
        """A fringe, hair that hangs beside the face, or a few loose strands."""
        pose, canvas = head_pose(landmarks), np.zeros((DRAWN, DRAWN, 4), np.uint8)
        count, is_fringe = self._pick((3, 8, 25, 60, 90)), self._chance(0.55)
        sweep, end = self._random.normal(0, 0.15), self._uniform(-0.48, -0.24)
        along, inset = np.linspace(0, 1, 10)[:, None], self._uniform(0.3, 0.5)
        for _ in range(count):
            if is_fringe:
                root = self._uniform(-0.5, 0.5)
                controls = [
                    (0.5 * root, -0.95),
                    (root, -0.65),
                    (
                        root + sweep + self._random.normal(0, 0.04),
                        end + self._random.normal(0, 0.045) + 0.4 * root**2,
                    ),
                ]
            else:
                side, out = self._pick((-1, 1)), inset + self._uniform(0, 0.25)
                controls = [
                    (0.1 * side, -0.95),
                    (side * (out + 0.2), -0.5),
                    (side * out + self._random.normal(0, 0.05), self._uniform(0.1, 1)),
                ]
            shade = np.exp(self._random.normal(0, 0.2))
            for _ in range(self._pick((1, 5, 12))):
                first, second, third = np.array(controls) + self._random.normal(0, 0.014, (3, 2))
                flat = (1 - along) ** 2 * first + 2 * along * (1 - along) * second + along**2 * third
                depths = 0.45 - 0.68 * np.sqrt(
                    (1 - (flat[:, 0] / 0.58) ** 2 - (np.minimum(flat[:, 1] + 0.4, 0) / 0.6) ** 2).clip(0)
                )
                points = pose.place(np.column_stack([flat, depths]))
                if points[5, 2] < pose.place(np.array([0, 0, 0.4]))[2]:
                    paint = (
                        (255 * colour * shade * np.exp(self._random.normal(0, 0.22))).clip(0, 255).tolist()
                    )
                    line = (points[:, :2] * DRAWN / SIZE * 2**SUBPIXEL_BITS).astype(np.int32)
                    cv2.polylines(
                        canvas,
                        [line],
                        False,
                        (*paint, 255),
                        self._pick((1, 1, 2)),
                        cv2.LINE_AA,
                        SUBPIXEL_BITS,
                    )
        drawn = reduced(canvas, SIZE) / 255
        return drawn[..., 3:], drawn[..., :3] / (drawn[..., 3:] + 1e-3)

    def beard(self, landmarks: np.ndarray, colour: np.ndarray) -> Occluder:
        x, y, z, on_head = draw_head(head_vertices(landmarks), with_collar(mean_face()), SIZE, SIZE)
        line = self._uniform(0.1, 0.3) - self._uniform(0.2, 0.7) * z.clip(0)
        zone = (
            on_head * smoothstep(y, line, line + 0.08) * smoothstep(y, 0.78, 0.66) * smoothstep(z, 0.45, 0.33)
        )
        zone *= smoothstep(np.abs(x), *self._pick(((9, 8), (9, 8), (0.27, 0.2)))) * (
            1 - fill_outline(landmarks[LIPS, :2], SIZE, SIZE)
        )
        hairs = cv2.blur(self._field(SIZE), (1, 3))[..., None]
        cover = (cv2.blur(zone, (4, 4))[..., None] * (self._uniform(0.5, 1.2) + 0.4 * hairs)).clip(0, 1)
        return cover, (colour * np.exp(0.4 * hairs + 0.2 * self._field(16))).clip(0, 1)

    def marks(self, landmarks: np.ndarray) -> np.ndarray:
        """(SIZE, SIZE, 1) gains: lashes, dark brows and deep lines, which are all part of the face."""
        canvas, is_seen = np.zeros((DRAWN, DRAWN), np.uint8), facing(landmarks) > 0.15
        points = landmarks[:, :2] * DRAWN / SIZE * 2**SUBPIXEL_BITS

        def stroke(line: Sequence[int] | np.ndarray, depth: float, width: int, stray: float = 0.0) -> None:
            shown = points[line][is_seen[line]]
            shown = shown + self._random.normal(0, stray, 2) + self._random.normal(0, stray / 4, shown.shape)
            cv2.polylines(
                canvas, [shown.astype(np.int32)], False, (255 * depth,), width, cv2.LINE_AA, SUBPIXEL_BITS
            )

        depth = self._uniform(0.1, 0.65)
        for line in WRINKLES * self._pick((0, 1, 2)):
            if self._chance(0.6):
                stroke(line, depth * self._uniform(0.5, 1), self._pick((1, 2, 3)), 3 * 2**SUBPIXEL_BITS)
        for lines, widest in ((UPPER_LIDS, 7), (LOWER_LIDS, 3), (BROWS, 8), ([MOUTH], 4), (NOSTRIL_LINES, 7)):
            depth, width = self._uniform(0.3, 0.92), int(self._random.integers(1, widest + 1))
            for feature in lines if self._chance(0.55) else ():
                stroke(feature, depth, width)
        return 1 - reduced(cv2.GaussianBlur(canvas, (0, 0), self._uniform(0.5, 1.5)), SIZE) / 255

    def collar(self, landmarks: np.ndarray, person: np.ndarray) -> np.ndarray:
        """The mask of a collar or a scarf, up to the jaw."""
        chin, width = landmarks[CHIN, :2], head_pose(landmarks).scale
        x, y = (np.indices((SIZE, SIZE)).T - chin).transpose(2, 0, 1) / width
        below = smoothstep(
            y + self._uniform(0.1, 0.8) * np.abs(x) - self._uniform(-0.15, 0.25), -0.01, 0.01
        ) * (y > -0.4)
        face = fill_outline(convex_hull(landmarks), SIZE, SIZE)
        return (below * (1 - face) * cv2.dilate(person, np.ones((self._pick((3, 9, 31)),) * 2)))[..., None]
