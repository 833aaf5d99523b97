"""Moving the lids and the gaze. Lengths are in half widths of the eye."""

import cv2
import numpy as np

from ...face.aperture import Aperture
from ...face.iris import Iris
from ...face.picture import Picture
from ...imaging.geometry import smoothstep
from ...imaging.pixels import look_up, over
from ..portrait.eyeballs import Eyeball

REACH = (1.55, 0.95)
"""Of the part that is painted, across and down."""
LASH_LINE, LID_FOLD, UNDER_EYE = 0.07, 0.3, 0.45
"""How far from a lid's edge it moves as one, and how far the upper and the lower lid stretch."""
LID_SKIN = (0.06, 0.28)
"""Between these drops of the upper lid, its stretched lashes give way to plain skin."""
LID_SHADE = (0.78, 1.04)
"""The light on that skin at the fold, and on the dome of the eye."""
PORES_FROM = 1.7
"""How far down the cheek that skin's texture is found."""
LASHES, LASH_LIGHT = 0.09, 0.3
"""How far the lashes of a lowered lid hang below it, and how much light they leave."""
LOWER_RIM = 0.09
LID_SHADOW, LID_SHADOW_DEPTH = 0.6, 0.2
NEW_EYEBALL = (0.02, 0.07)
"""Between these moves of the iris, or twice these rises of the lid, the eyeball comes to be drawn anew."""


def eye_cover(eye: Aperture, height: int, width: int) -> np.ndarray:
    """(H, W): 1 over the eye and its lids."""
    along, down = eye.places(height, width)
    return smoothstep(np.hypot(along / REACH[0], (down + 0.15) / REACH[1]), 1, 0.72)


def moved_eye(source: Picture, landmarks: np.ndarray, side: int, height: int, width: int) -> np.ndarray:
    """(H, W, 3): an eye of `source`, with its lids and iris at these landmarks."""
    old, new = (Aperture.of_eye(each, side) for each in (source.landmarks, landmarks))
    along, down = new.places(height, width)
    (old_upper, old_gap), (upper, gap) = _edges(old, along), _edges(new, along)
    drop, rise, pixel = upper - old_upper, old_upper + old_gap - upper - gap, new.frame.scale
    old_iris, iris = (
        eye.frame(Iris.of(each, side).centre) for eye, each in ((old, source.landmarks), (new, landmarks))
    )
    redrawn = smoothstep(max(float(np.linalg.norm(iris - old_iris)), -drop.min() / 2), *NEW_EYEBALL)
    lowered = smoothstep(drop, 0, LID_SKIN[1])

    above, below = upper - down, down - upper - gap
    from_upper = old_upper - _unstretched(above, drop, LID_FOLD)
    from_lower = old_upper + old_gap + _unstretched(below, rise, UNDER_EYE)
    # The tracker's lower lid is a little high, and would leave a sliver of the eye that was there.
    from_lower += np.maximum(redrawn, lowered) * LOWER_RIM * smoothstep(below, 3 * LOWER_RIM, 0)
    upper_lid, lower_lid, eyeball = (
        look_up(source.pixels, old.to_pixels(along, rows), cv2.INTER_CUBIC)
        for rows in (from_upper, from_lower, down)
    )
    upper_lid = _with_plain_skin(upper_lid, source, old, along, above, drop)

    eyeball *= 1 - (lowered * (1 - LID_SHADOW) * smoothstep(-above, LID_SHADOW_DEPTH, 0))[..., None]
    if redrawn:
        eyeball += redrawn * (Eyeball(*source, side).draw(landmarks, height, width) - eyeball)

    soft = max(pixel, 0.025)
    eye = over(
        over(eyeball, lower_lid, smoothstep(below, -soft, soft)), upper_lid, smoothstep(above, -soft, soft)
    )
    lashes = smoothstep(above, LASH_LINE, 0) * smoothstep(-above, LASHES + soft, 0) * lowered
    return eye * (1 - (1 - LASH_LIGHT) * lashes * smoothstep(np.abs(along), 1.1, 0.7))[..., None]


def _edges(eye: Aperture, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Aperture.heights`, without the corners between its landmarks."""
    upper, gap = np.mean([eye.heights(along + step) for step in (-0.12, -0.04, 0.04, 0.12)], 0)
    return upper, gap


def _unstretched(distance: np.ndarray, travel: np.ndarray, reach: float) -> np.ndarray:
    """How far from a lid's edge some skin was, before the edge moved by `travel`. At `reach` it stayed."""
    span = reach - LASH_LINE + np.maximum(travel, -travel)
    return distance - travel * np.clip((distance - LASH_LINE) / span, 0, 1)


def _with_plain_skin(
    lid: np.ndarray, source: Picture, old: Aperture, along: np.ndarray, above: np.ndarray, drop: np.ndarray
) -> np.ndarray:
    """An open eye hides its lid, so the skin is taken from just above and below it."""
    across = np.linspace(-1.2, 1.2, 24)
    upper, gap = old.heights(across)
    offsets = np.linspace(0.25, 0.55, 6)[:, None]
    around = look_up(
        source.pixels, old.to_pixels(across, np.vstack([upper - offsets, upper + gap + offsets]))
    )
    colours = cv2.GaussianBlur(np.median(around, 0)[None], (0, 0), 2.5)
    skin = look_up(colours, np.dstack([(along / 2.4 + 0.5) * len(across), 0 * along]))
    height = (above - LASH_LINE) / (np.maximum(drop, 0) + LID_FOLD - LASH_LINE)
    light = np.interp(height, (0, 0.35, 0.85), (sum(LID_SHADE) / 2, *LID_SHADE[::-1]))
    cover = smoothstep(drop, *LID_SKIN) * smoothstep(height, -0.08, 0.12) * smoothstep(height, 1, 0.65)
    cheek = look_up(source.pixels, old.to_pixels(along, PORES_FROM - above)) + 0.05
    pores = (cheek / cv2.GaussianBlur(cheek, (0, 0), 0.05 / old.frame.scale + 0.3)).clip(0.9, 1.1)
    return over(lid, skin * pores * np.atleast_3d(light), cover)
