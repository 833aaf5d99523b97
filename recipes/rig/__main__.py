"""Fits the face rig: `python -m recipes.rig LONDON_FOLDER ICT_HEAD.npz`."""

import sys
from pathlib import Path

import numpy as np
from facecast.compositing.stages.creases import creasable, fine_lightness
from facecast.face import atlas
from facecast.face.lines import SMILE
from facecast.face.pose import mean_face, mirrored, shape_of
from facecast.face.rig import SHIPPED, Rig
from facecast.face.topology import LOWER_LIP, MESH_POINTS, UPPER_LIP
from facecast.imaging.pixels import as_floats

from ..london import sitters
from ..scanned_head import identity_modes, scanned_head

UNUSED = ("eyeLook", "cheekPuff", "jawForward", "mouthClose")
"""Gaze is not a shape of the skin, and the tracker cannot see the rest."""
IDENTITY_MODES = 60
PARTED = 0.02
"""The gap between the lips, in face widths, from which a smile is a grin."""
GRIN_PERCENTILE = 90
"""Of the sitters' smiles: the one that the control `smile` gives at 1."""
LINE_GAIN = 1.5


def fit(london: Path, ict_head: Path) -> Rig:
    rests, smiles = _shapes(london, held_out=False)
    head = scanned_head(ict_head)
    scanned = dict(zip(head.names, head.expressions, strict=True))
    controls = {name: _balanced(name, scanned) for name in scanned if not name.startswith(UNUSED)}
    controls |= _smile_controls(smiles - rests)

    identities = identity_modes(rests - mean_face(), head.identities, IDENTITY_MODES)
    return Rig(tuple(controls), np.array([*controls.values()]), identities)


def _shapes(london: Path, held_out: bool) -> np.ndarray:
    """(2, N, 468, 3): at rest, and smiling."""
    pairs = [
        [shape_of(photo.landmarks)[:MESH_POINTS] for photo in sitter] for sitter in sitters(london, held_out)
    ]
    return np.array(pairs).swapaxes(0, 1)


def _balanced(name: str, shapes: dict[str, np.ndarray]) -> np.ndarray:
    """The mean of a shape and the mirror image of its opposite, which halves the errors of correspondence."""
    swaps = {"_L": "_R", "_R": "_L", "Left": "Right", "Right": "Left"}
    opposite = next((name.removesuffix(a) + b for a, b in swaps.items() if name.endswith(a)), name)
    return (shapes[name] + mirrored(shapes[opposite])) / 2


def _smile_controls(changes: np.ndarray) -> dict[str, np.ndarray]:
    """Real smiles as the tracker sees them: the mean of those with the lips shut, and of the rest."""
    gaps = (changes[:, LOWER_LIP, 1] - changes[:, UPPER_LIP, 1]).max(1)
    parted = gaps > PARTED
    found = {}
    for name, group in (("smile", changes[~parted]), ("grin", changes[parted])):
        mean = group.mean(0)
        sizes = np.tensordot(group, mean, 2) / np.square(mean).sum()
        found[name] = mean * np.percentile(sizes, GRIN_PERCENTILE)
    return found


def smile_lines(london: Path) -> np.ndarray:
    """A fine atlas of log gains: the mean change of shading from rest to a smile. Broad ones count most."""
    changes, sizes = [], []
    for sitter in sitters(london):
        rest, smile = (
            fine_lightness(as_floats(atlas.unwrap(*photo, atlas.FINE_SIZE)))[0] for photo in sitter
        )
        changes.append(smile - rest - np.median((smile - rest)[creasable() > 0.5]))
        sizes.append(np.diff([np.ptp(shape_of(photo.landmarks)[UPPER_LIP, 0]) for photo in sitter])[0])
    weights = np.square(np.maximum(sizes, 0))
    # A mean is shallower than any one face's folds, which do not lie in quite the same place.
    return LINE_GAIN * np.average(changes, 0, weights) * creasable()


def report(rig: Rig, london: Path) -> None:
    rests, smiles = _shapes(london, held_out=True)
    for label, guess in (
        ("The smile, unchanged", smiles),
        ("The smile, taken to rest", np.array([rig.rest(smile[None]) for smile in smiles])),
        ("The rest, taken to rest", np.array([rig.rest(rest[None]) for rest in rests])),
    ):
        print(f"{label}: {np.linalg.norm((guess - rests)[..., :2], axis=2).mean():.4f} face widths from rest")


if __name__ == "__main__":
    fitted = fit(*map(Path, sys.argv[1:]))
    shapes = {name: getattr(fitted, name).astype(np.float16) for name in ("controls", "identities")}
    np.savez_compressed(SHIPPED, names=fitted.names, **shapes)
    np.save(SMILE, smile_lines(Path(sys.argv[1])).astype(np.float16))
    report(fitted, Path(sys.argv[1]))
