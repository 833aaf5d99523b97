"""Giving a result its source's framing and modifiers, and the masks their composite's.

Each remembers what it took, and takes a setting again only if that changes, so the editor's own changes stay.
"""

from collections.abc import Sequence
from typing import Any

from ..compat import Strip
from ..strips import framing, keyframes, links, styling
from .rendered import Rendered

_FRAMING = (*styling.FRAMING, styling.FILTER)


def line_up(source: Strip, made: Rendered) -> None:
    composites = links.results_of(source, links.COMPOSITE)
    for composite in composites:
        stand_in(composite, source, made.direct, made.in_plate, made.size)
    for mask in (strip for strip in links.results_of(source) if strip not in composites):
        _take(mask, composites[0], _FRAMING, {})


def take_modifiers(source: Strip, size: Sequence[int]) -> None:
    """Move the source's modifiers out to the shot strip, where the editor can reach them.

    There Blender 5 would grade the empty border too, so a composite that is not the whole frame keeps them.
    """
    composites = links.results_of(source, links.COMPOSITE)
    is_whole = all(framing.is_whole_frame(composite, size) for composite in composites)
    for target in [links.outermost(source)] if is_whole else composites:
        styling.copy_modifiers(source, target)
    styling.clear_modifiers(source)


def stand_in(strip: Strip, source: Strip, direct: bool, in_plate: bool, size: Sequence[int]) -> None:
    """Frame a composite or a preview. For `direct`, see `Rendered`."""
    own = {} if in_plate else styling.fitted((size[0], size[1]), source.id_data)
    if direct and in_plate:
        _take(strip, source, _FRAMING + styling.ENCODING, own)
    else:
        _take(strip, source, _FRAMING, own | styling.encoding_of(strip.elements[0].filename))


def _take(strip: Strip, source: Strip, paths: tuple[str, ...], own: dict[str, Any]) -> None:
    """`own` are values that the strip has in place of the source's."""
    before = links.memory(strip).get("look", {})
    taken = styling.digests(source, paths) | {path: repr(value) for path, value in own.items()}
    for path in (path for path, digest in taken.items() if digest != before.get(path)):
        if path in own:
            keyframes.clear(strip, path)
            styling.assign(strip, path, own[path])
        else:
            styling.copy_value(source, strip, path)
    links.remember(strip, look=taken)
