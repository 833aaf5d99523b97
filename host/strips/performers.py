"""Which sound or other take performs for a face, once the editor has cut it in pieces or duplicated it."""

from typing import Any

from ...engine.core.spec.ranges import joined, overlap
from .. import compat
from ..compat import Strip
from ..settings.properties import SOURCE_TYPES
from . import links


def find(strip: Strip, face: Any) -> Strip | None:
    """The strip that the face names or, for a shot that was copied away from that, the copy beside it."""
    if not face.performance:
        return None
    named, cut = compat.all_strips(strip.id_data).get(face.performance), links.cut(strip)
    pieces = [piece for piece in _pieces(strip.id_data, face.performance) if piece != strip]

    def fit(piece: Strip) -> tuple[int, bool, bool]:
        return len(overlap(links.cut(piece), cut)), piece == named, piece.type == "SOUND"

    beside = [piece for piece in pieces if fit(piece)[0]]
    if named in beside and not links.is_copy(strip):
        return named
    return max(beside, key=fit, default=named if named in pieces else None)


def unbroken(performer: Strip) -> range:
    """The frames on which it plays, together with the pieces that carry straight on from it."""
    start, own = compat.timing(performer).media_start, links.cut(performer)
    pieces = _pieces(performer.id_data, performer.name)
    in_step = (links.cut(piece) for piece in pieces if compat.timing(piece).media_start == start)
    return next(frames for frames in joined([own, *in_step]) if own.start in frames)


def _pieces(scene: compat.Scene, name: str) -> list[Strip]:
    """The strip of that name and its copies."""
    strips = compat.all_strips(scene)
    named = strips.get(name)
    return [
        each
        for each in strips
        if links.stem(each.name) == links.stem(name)
        and each.type in ("SOUND", *SOURCE_TYPES)
        and (each == named or not each.facecast.link.role)
        and (named is None or _media(each) == _media(named))
    ]


def _media(strip: Strip) -> tuple[str, str]:
    owner = strip.sound if strip.type == "SOUND" else strip
    return strip.type, getattr(owner, "filepath", "")
