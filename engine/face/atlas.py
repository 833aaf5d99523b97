"""The atlas: any face unwrapped onto the mean face, so that a pixel is the same spot in every pose.

Atlas coordinates run from -1 to 1 across the square.
"""

from functools import cache

import cv2
import numpy as np

from ..imaging.geometry import cut_out, smoothstep, unit_square
from ..imaging.grid import Box, Grid, affine
from ..imaging.raster import fill_outline, interpolate_triangles
from .pose import face_crop, far_to_near, head_pose, mean_face, ring_triangles, rings
from .topology import MESH_POINTS, closed_triangles

SIZE, FINE_SIZE = 128, 256
"""Light and masks are kept at the first, and creases at the second."""
WIDTHS = 1.4
"""The square's side in face widths."""
MARGIN = (1.25, 2.2, 12.0)
"""The sizes of the loops that carry the mesh on beyond its outline. The last is beyond any crop."""
CROP_WIDTHS = 1.8
TABLE_COLUMNS = 35
"""Its square is a little over the number of triangles."""


def _with_margin(landmarks: np.ndarray) -> np.ndarray:
    return np.concatenate([landmarks[:MESH_POINTS], rings(landmarks, MARGIN)])


def _triangles(landmarks: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [ring_triangles(MESH_POINTS, len(MARGIN)), far_to_near(closed_triangles(), landmarks)]
    )


@cache
def layout() -> np.ndarray:
    """(468, 2): the landmarks in atlas coordinates."""
    return mean_face()[:, :2] * 2 / WIDTHS


@cache
def _mean_triangles() -> np.ndarray:
    return _triangles(mean_face())


@cache
def _table_places(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each atlas pixel's x and y in the table of `spread`."""
    triangles = _mean_triangles()
    row, column = np.divmod(np.arange(len(triangles)), TABLE_COLUMNS)
    places = 2 * np.column_stack([column, row])[:, None] + np.array([(0, 0), (1, 0), (0, 1)])
    x, y = interpolate_triangles(unit_square(size)(_with_margin(layout()))[triangles], places, size, size)
    return x, y


def spread(values: np.ndarray, size: int = SIZE) -> np.ndarray:
    """(C, size, size) from a value at each landmark; given positions, where each atlas pixel lies."""
    # Each triangle is completed to a parallelogram, as 2 by 2 entries of a table that is sampled bilinearly.
    first, second, third = _with_margin(values).T[:, _mean_triangles().T].swapaxes(0, 1)
    blocks = np.zeros((len(first), TABLE_COLUMNS**2, 4), np.float32)
    blocks[:, : first.shape[1]] = np.stack([first, second, third, second + third - first], 2)
    tables = blocks.reshape(-1, TABLE_COLUMNS, TABLE_COLUMNS, 2, 2).swapaxes(2, 3)
    spread = np.empty((len(tables), size, size), np.float32)
    for table, plane in zip(tables.reshape(len(tables), 2 * TABLE_COLUMNS, -1), spread, strict=True):
        cv2.remap(table, *_table_places(size), cv2.INTER_LINEAR, plane, cv2.BORDER_REPLICATE)
    return spread


class Unwrapping:
    """Takes pictures of one face to the atlas, by way of a crop, which keeps a large face from aliasing."""

    def __init__(self, landmarks: np.ndarray, size: int = SIZE) -> None:
        self._crop, side = face_crop(landmarks, CROP_WIDTHS), 3 * size // 2
        self.grid = Grid(affine(unit_square(side) @ self._crop.inverse()), side, side)
        self._places = spread(self.grid.place(landmarks[:, :2]) - 0.5, size)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return self.from_crop(cut_out(image, self._crop, self.grid.width))

    def from_crop(self, crop: np.ndarray) -> np.ndarray:
        """The atlas of a picture on `grid`."""
        x, y = self._places
        return cv2.remap(crop, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def unwrap(image: np.ndarray, landmarks: np.ndarray, size: int = SIZE) -> np.ndarray:
    """(size, size, C): the face in `image`."""
    return Unwrapping(landmarks, size)(image)


def coarser(image: np.ndarray) -> np.ndarray:
    """An atlas of `SIZE`, from a fine one."""
    return cv2.resize(image, (SIZE, SIZE), interpolation=cv2.INTER_AREA)


def locate(landmarks: np.ndarray, height: int, width: int) -> np.ndarray:
    """(2, H, W): each pixel's atlas coordinates, for (N, 3) landmarks in those pixels."""
    triangles = _triangles(landmarks)
    corners, places = _with_margin(landmarks)[triangles, :2], _with_margin(layout())[triangles]
    return interpolate_triangles(corners, places, height, width, beyond=2)


def stretch(landmarks: np.ndarray) -> np.ndarray:
    """(SIZE, SIZE): how wide each spot is in the picture, against a frontal view's 1. Negative if hidden."""
    across = spread(face_crop(landmarks, WIDTHS).inverse()(landmarks)[:, :1])[0]
    return cv2.Sobel(across, -1, 1, 0, ksize=5, scale=SIZE / 2 / 128, borderType=cv2.BORDER_REPLICATE)


def visibility(landmarks: np.ndarray, picture: Box) -> np.ndarray:
    """(SIZE, SIZE) in 0..1: 0 where the face is turned away from the camera or outside the picture."""
    (x, y), (rows, columns) = spread(landmarks[:, :2]), picture
    inside = (x > columns.start) & (x < columns.stop) & (y > rows.start) & (y < rows.stop)
    return smoothstep(stretch(landmarks), 0.1, 0.35) * inside


def region(*outlines: np.ndarray, grow: float = 0.0, soften: float = 0.0, size: int = SIZE) -> np.ndarray:
    """(size, size) in 0..1: inside any of these loops of landmarks, grown and softened by face widths."""
    return _region(tuple(map(tuple, outlines)), grow, soften, size).copy()


@cache
def _region(outlines: tuple[tuple[int, ...], ...], grow: float, soften: float, size: int) -> np.ndarray:
    pixels, width = unit_square(size)(layout()), size / WIDTHS
    inside = (np.max([fill_outline(pixels[[*outline]], size, size) for outline in outlines], 0) > 0.3).astype(
        np.uint8
    )
    depth, distance = (cv2.distanceTransform(side, cv2.DIST_L2, 5) for side in (inside, 1 - inside))
    mask = np.clip(grow * width + 0.5 + np.where(inside, depth - 0.5, 0.5 - distance), 0, 1).astype(
        np.float32
    )
    return cv2.GaussianBlur(mask, (0, 0), soften * width) if soften else mask


class Wrapping:
    """Lays atlases over a face in a picture."""

    def __init__(self, landmarks: np.ndarray, grid: Grid, size: int = SIZE) -> None:
        """`grid` is over the picture that the `landmarks` are in."""
        coarse = grid.reduced(max(head_pose(landmarks).scale * grid.scale / size, 1))
        self._places = (locate(coarse.place(landmarks), coarse.height, coarse.width) + 1) * size / 2 - 0.5
        self._size = grid.width, grid.height

    def __call__(self, unwrapped: np.ndarray) -> np.ndarray:
        x, y = self._places
        wrapped = cv2.remap(
            unwrapped.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return cv2.resize(wrapped, self._size)
