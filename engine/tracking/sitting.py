"""A sitting: all that the user gives of one person, as a photograph, a folder of them or a clip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import FacecastError
from ..core.spec.parameters import AUTO
from ..face.evidence import evident_moves
from ..face.head import facing
from ..face.pose import head_pose, turn_away
from ..face.reconstruction import EXPRESSIVE, UNLIKE_EXPRESSION, Reconstruction
from ..face.topology import OUTLINE
from ..imaging.pixels import from_floats
from ..media import pq
from ..media.anamorphic import as_seen
from ..media.colour import to_integers
from ..media.fingerprints import fingerprint_files
from ..media.opening import open_footage
from ..media.pictures.stills import SUFFIXES
from ..system.assets import sha256
from .detectors import identity
from .detectors.frontalising import TO_FRONTAL, frontalised
from .portrait import Portrait

CLIP_FRAMES = 48
"""So many of a clip's frames are looked at, evenly spaced."""
MOST_VIEWS = 12
DISTINCT = np.radians(10)
"""Views that are nearer than this, with the same expression, show nothing new."""
COVERED = 0.08
"""A view with so much less of its face bare than the others has a hand or hair over it."""
SMALLEST = 0.45
"""A face's width against the widest. A smaller one would blur the others."""
SOMEONE_ELSE = (0.6, 0.82)
"""The distance between descriptions beyond which a face is another person's: from the front, and in profile.
One London sitter's own were up to 0.54 and about 0.8 apart."""
RECOGNISABLE = (48.0, 58.0)
"""The turns, in degrees, at which those two hold."""


class _Found(NamedTuple):
    """One face in one of the pictures."""

    number: int
    head: Portrait

    @property
    def picture(self) -> tuple[Path, int]:
        return self.head.path, self.head.frame


@dataclass(eq=False)
class Sitting:
    views: list[Portrait]
    """The first is the whole of the first picture. The rest are cut down to the head and shoulders."""
    notes: list[str] = field(default_factory=list)
    """On what was left out, and why."""

    @classmethod
    def read(cls, path: Path, face: int = AUTO, keep_gamut: bool = False) -> Sitting:
        """`face` and `keep_gamut` are those of the first picture."""
        if is_one_picture(path):
            return cls([Portrait.read(path, face, keep_gamut)])
        return _read_several(path, face, keep_gamut, fingerprint(path))

    @cached_property
    def front(self) -> Portrait:
        """The view that is nearest to the front and to rest."""
        return self.views[0] if len(self.views) == 1 else min(self.views, key=_from_front)

    @cached_property
    def head(self) -> Reconstruction:
        return Reconstruction([view.tracked for view in self.views])


def is_one_picture(path: Path) -> bool:
    return not path.is_dir() and (path.suffix.lower() in SUFFIXES or not path.exists() or not _is_clip(path))


def fingerprint(path: Path) -> str:
    return fingerprint_files(_photographs(path)) if path.is_dir() else sha256(path)


def _is_clip(path: Path) -> bool:
    try:
        return open_footage(path).count > 1
    except FacecastError:  # The reader of pictures says what is wrong with it, as with any portrait.
        return False


def _photographs(folder: Path) -> list[Path]:
    files = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != ".")
    if not (found := sorted(filter(Path.is_file, files), key=lambda path: path.name.casefold())):
        raise FacecastError(
            f"There is no photograph in {folder}: put some of one person there, or choose a picture"
        )
    return found


@lru_cache(2)
def _read_several(path: Path, face: int, keep_gamut: bool, _fingerprint: str) -> Sitting:
    found, notes = [], []
    for picture in _pictures(path):
        if not picture.faces and path.is_dir():
            notes.append(f"No face was found in {picture.path.name}, which is left out")
        found += [_Found(number, picture.around(number)) for number in range(1, len(picture.faces) + 1)]
    if not found:
        raise FacecastError(f"No face found in the portrait {path}: choose pictures that show one clearly")
    if face > (in_first := sum(each.picture == found[0].picture for each in found)):
        raise FacecastError(
            f"The portrait {found[0].head.path} has {in_first} face(s): choose a lower portrait_face"
        )
    own: dict[tuple[Path, int], _Found] = {}
    for each in compress(found, _same_person([each.head for each in found], face)):
        own.setdefault(each.picture, each)
    (number, head), *others = own.values()
    if path.is_dir():
        strangers = dict.fromkeys(each.head.path.name for each in found if each.picture not in own)
        notes += [f"{name} shows someone else, and is left out" for name in strangers]
        first = Portrait.read(head.path, number, keep_gamut)
    else:
        first = next(_frames(path, range(head.frame, head.frame + 1), number))
    return Sitting(_varied([first, *(each.head for each in others)]), notes)


def _pictures(path: Path) -> Iterator[Portrait]:
    if path.is_dir():
        return map(Portrait.read, _photographs(path))
    count = open_footage(path).count
    return _frames(path, range(1, count + 1, (count - 1) // CLIP_FRAMES + 1))


def _frames(clip: Path, frames: range, face: int = AUTO) -> Iterator[Portrait]:
    for number, image in zip(frames, as_seen(pq.as_light(open_footage(clip))).read(frames), strict=True):
        yield Portrait(
            clip, to_integers(image, np.uint16) if image.dtype.kind == "f" else image, face, frame=number
        )


def _description(head: Portrait) -> np.ndarray:
    if turn_away(head_pose(head.tracked)) < RECOGNISABLE[1]:
        return identity.describe(identity.aligned(head.rgb, head.tracked))
    pixels, shape, _ = frontalised(head.rgb, head.tracked)
    return identity.describe(identity.aligned(from_floats(pixels, np.dtype(np.uint8)), TO_FRONTAL(shape)))


def _same_person(heads: Sequence[Portrait], chosen: int) -> np.ndarray:
    """Which of the faces are the `chosen` one's person, or else the person who is seen most and largest."""
    vectors = np.array([*map(_description, heads)])
    turns = np.array([turn_away(head_pose(head.tracked)) for head in heads])
    limits = np.interp(np.maximum(turns, turns[:, None]), RECOGNISABLE, SOMEONE_ELSE)
    alike = np.linalg.norm(vectors - vectors[:, None], axis=2) < limits
    is_clear = turns <= max(RECOGNISABLE[0], turns.min())
    sizes = np.array([head.face_width for head in heads])
    votes = (alike & is_clear) @ (1 + 0.1 * np.round(3 * sizes / sizes.max())) * is_clear
    witnesses = alike[chosen - 1 if chosen != AUTO else int(votes.argmax())] & is_clear
    return witnesses | (~is_clear & alike[witnesses].any(0))


def _from_front(view: Portrait) -> float:
    """Radians of turn, with an expression counted as more."""
    moves = evident_moves(view.tracked[None])[0, EXPRESSIVE, :2]
    return (
        np.radians(turn_away(head_pose(view.tracked)))
        + DISTINCT * np.sqrt(np.square(moves).sum(1).mean()) / UNLIKE_EXPRESSION
    )


def _bare_share(view: Portrait) -> float:
    """The share of the inner landmarks that face the camera with nothing in front of them."""
    from .parser.skin import SkinMatte  # It needs torch.

    seen = np.setdiff1d(np.flatnonzero(facing(view.tracked) > 0.5), OUTLINE)
    return float(SkinMatte.of(view.rgb, view.tracked).at(view.tracked[None, seen, :2]).mean())


def _varied(views: Sequence[Portrait]) -> list[Portrait]:
    """The first view, the nearest to the front, and then each time the one least like those so far."""
    widest = np.percentile([view.face_width for view in views], 75)
    bare = np.array([*map(_bare_share, views)])
    is_clear = bare >= np.percentile(bare, 75) - COVERED
    views = [
        view
        for view, clear in zip(views, is_clear, strict=True)
        if view is views[0] or (clear and view.face_width > SMALLEST * widest)
    ]
    expressions = evident_moves(np.array([view.tracked for view in views]))[:, EXPRESSIVE, :2]
    places = np.hstack(
        [
            np.array([head_pose(view.tracked).rotation[2] for view in views]) / DISTINCT,
            expressions.reshape(len(views), -1) / (UNLIKE_EXPRESSION * np.sqrt(len(EXPRESSIVE))),
        ]
    )
    chosen = [*{0: None, int(np.argmin([*map(_from_front, views)])): None}]
    while len(chosen) < MOST_VIEWS:
        gaps = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(1)
        if gaps.max() < 1:
            break
        chosen.append(int(gaps.argmax()))
    return [views[index] for index in chosen]
