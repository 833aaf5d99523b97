"""What the 478 landmarks mean: MediaPipe's 468, then a centre and four rim points for each iris.

Left and right are as seen in the image. Lids and lips run from left to right, corners included.
"""

import re
from functools import cache

import numpy as np

from ..system import assets

MESH_POINTS = 468

# fmt: off
OUTLINE = np.array([10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
                    152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109])
UPPER_LIDS = np.array([[33, 246, 161, 160, 159, 158, 157, 173, 133],
                       [362, 398, 384, 385, 386, 387, 388, 466, 263]])
LOWER_LIDS = np.array([[33, 7, 163, 144, 145, 153, 154, 155, 133],
                       [362, 382, 381, 380, 374, 373, 390, 249, 263]])
EYE_SOCKETS = np.array([[226, 113, 225, 224, 223, 222, 221, 189, 244, 233, 232, 231, 230, 229, 228, 31],
                        [446, 342, 445, 444, 443, 442, 441, 413, 464, 453, 452, 451, 450, 449, 448, 261]])
BROWS = np.array([[70, 63, 105, 66, 107, 55, 65, 52, 53, 46],
                  [300, 293, 334, 296, 336, 285, 295, 282, 283, 276]])
IRISES = np.array([468, 473])
UPPER_LIP = np.array([78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308])
LOWER_LIP = np.array([78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308])
LIPS = np.array([61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146])
NOSTRILS = np.array([64, 48, 115, 220, 4, 440, 344, 278, 294, 327, 326, 2, 97, 98])
PROFILE_LINE = np.array([151, 9, 8, 168, 6, 197, 195, 5, 4, 1, 19, 94, 2, 164, 0, 11,
                         16, 17, 18, 200, 199, 175, 152])
"""Down the middle of the face: what lies on the outline of a profile."""

RIGID = np.array([10, 151, 67, 297, 109, 338, 54, 284, 168, 6, 197, 195, 5, 4, 33, 133, 362, 263,
                  127, 356, 234, 454, 116, 345, 143, 372, 188, 412, 174, 399])
"""Points on the skull, which expressions hardly move."""

POINTS_68 = np.array([127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356,
                      70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 98, 97, 2, 326, 327,
                      33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
                      61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87])
"""The nearest landmarks to the usual 68, in their order."""
# fmt: on

MOUTH = np.concatenate([UPPER_LIP, LOWER_LIP[-2:0:-1]])
EYES = np.concatenate([UPPER_LIDS, LOWER_LIDS[:, -2:0:-1]], 1)


def ribbon(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """The (T, 3) triangles between two rows of vertices, clockwise on screen when the rows run rightwards."""
    halves = (upper[:-1], upper[1:], lower[1:]), (upper[:-1], lower[1:], lower[:-1])
    return np.concatenate([np.stack(half, 1) for half in halves])


@cache
def skin_triangles() -> np.ndarray:
    """(T, 3), open at the eyes and the mouth, and clockwise on screen where they face the camera."""
    listing = assets.fetch(assets.FACE_TOPOLOGY).read_text(encoding="utf-8")
    edges = re.findall(r"\((\d+), \d+\)", listing.partition("FACEMESH_TESSELATION")[2])
    return np.array(edges, np.intp).reshape(-1, 3)[:, ::-1]


def closed_triangles() -> np.ndarray:
    """`skin_triangles` with the eyes and the mouth filled in."""
    openings = (*zip(UPPER_LIDS, LOWER_LIDS, strict=True), (UPPER_LIP, LOWER_LIP))
    return np.concatenate([*(ribbon(*rows) for rows in openings), skin_triangles()])
