"""Fits the 3D head: `python -m recipes.head LONDON_FOLDER ICT_HEAD.npz WORK_FOLDER`.

The turned photographs are in a folder beside the first, whose name ends in `_turned`. Each sitter's own
head goes to the work folder, for `recipes.parser`. Only their mean and principal components ship.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from facecast.face.head import SHIPPED, HeadModel, head_model
from facecast.face.pose import mean_face, mirrored, shape_of
from facecast.face.topology import MESH_POINTS
from facecast.tracking.portrait import Portrait

from ..london import sitter_files
from ..scanned_head import identity_modes, scanned_head
from .sitters import FITTED, fit_sitters, view_files
from .surface import collar, layout

IDENTITY_MODES = 50


def with_identities(model: HeadModel, rests: np.ndarray, scanned: np.ndarray) -> HeadModel:
    shapes = np.array([shape_of(shape) for rest in rests for shape in (rest, mirrored(rest))])
    identities = identity_modes(shapes - shapes.mean(0), scanned, IDENTITY_MODES)
    return model._replace(mean=shapes.mean(0), identities=identities)


def turned(rests: Sequence[Path]) -> np.ndarray:
    """`HeadModel.turned`, by the tracker as it ships."""
    shapes: list[list[np.ndarray]] = [[], []]
    for rest in rests:
        for index, view in enumerate(map(Portrait.read, view_files(rest)[0][1:])):
            if view.faces:
                shape = shape_of(view.tracked)[:MESH_POINTS]
                shapes[index // 2].append(shape if index % 2 else mirrored(shape))
    return np.array([np.mean(each, 0) for each in shapes])


def save(model: HeadModel) -> None:
    parts = model._replace(identities=model.identities.astype(np.float16))._asdict()
    np.savez_compressed(SHIPPED, **parts)
    head_model.cache_clear()


def main(london: Path, ict_head: Path, work: Path) -> None:
    scanned = scanned_head(ict_head)
    loops = collar(scanned)
    rests = [rest for rest, _ in sitter_files(london)]
    flat = layout(np.concatenate([mean_face(), loops]))
    # The sitters are fitted with the collar on.
    save(model := HeadModel(mean_face(), scanned.identities, loops, flat, turned(rests)))
    fitted = fit_sitters(rests, scanned.identities)
    save(with_identities(model, fitted.shapes[:, 0], scanned.identities))
    work.mkdir(parents=True, exist_ok=True)
    np.save(work / FITTED, fitted.landmarks)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
