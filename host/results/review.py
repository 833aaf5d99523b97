"""What needs the editor's attention: shots that are out of date, and faces that are not replaced."""

from dataclasses import dataclass, field

import bpy

from ...engine.core.spec.ranges import from_pairs, in_words, joined, overlap, without
from .. import compat
from ..compat import Scene, Strip
from ..strips import hiding, links, shots
from . import plan, rendered
from .result_strips import FRESH, STALE

NOT_RENDERED, OUT_OF_DATE, SHOWING, UP_TO_DATE = "not rendered", "out of date", "uncovered", "up to date"
MARKER = "Facecast: "
"""The timeline's markers whose names start with this are ours."""


@dataclass(frozen=True)
class Review:
    """Its frames are the timeline's."""

    state: str
    start: int
    exposed: list[range] = field(default_factory=list)
    others: list[range] = field(default_factory=list)
    painted: list[range] = field(default_factory=list)
    blurred: list[range] = field(default_factory=list)

    @property
    def is_due(self) -> bool:
        return self.state in (NOT_RENDERED, OUT_OF_DATE)


_latest: dict[tuple[str, str], Review] = {}


def forget() -> None:
    _latest.clear()


def of(source: Strip) -> Review:
    found = _latest[source.id_data.name, source.name] = _review(source)
    return found


def of_scene(scene: Scene) -> list[tuple[Strip, Review]]:
    """Each shot that plays. In the interface, a timer keeps these fresh a shot at a time."""
    known = {} if bpy.app.background else _latest
    reviews = [(strip, known.get((scene.name, strip.name)) or of(strip)) for strip in shots.shots_in(scene)]
    return [
        (strip, review)
        for strip, review in reviews
        if not (_is_set_aside(strip) and review.state == NOT_RENDERED)
    ]


def tag(source: Strip) -> None:
    """Colour each composite by whether it is up to date, unless the editor has given it another colour."""
    colour = STALE if of(source).is_due else FRESH
    for composite in links.results_of(source, links.COMPOSITE):
        if composite.color_tag in (FRESH, STALE) and composite.color_tag != colour:
            composite.color_tag = colour


def mark(scene: Scene) -> None:
    """Keep a marker at each thing that the list shows, from the scene's first render on."""
    wanted = set()
    is_begun = any(
        map(rendered.of, (c for family in links.families(scene).values() for c in family.composites))
    )
    for _, review in of_scene(scene) if is_begun else ():
        if review.state != UP_TO_DATE:
            wanted.add((review.start, MARKER + review.state))
        for text, ranges in (
            ("real face", review.exposed),
            ("blurred", review.blurred),
            ("other face", review.others),
        ):
            wanted |= {(frames.start, f"{MARKER}{text} {in_words(frames)}") for frames in ranges}
    markers = scene.timeline_markers
    for marker in [marker for marker in markers if marker.name.startswith(MARKER)]:
        if (marker.frame, marker.name) in wanted:
            wanted.remove((marker.frame, marker.name))
        else:
            markers.remove(marker)
    for frame, name in sorted(wanted):
        markers.new(name, frame=frame).select = False


def refresh(scene: Scene) -> None:
    if scene.is_editable:
        for source in shots.shots_in(scene):
            tag(source)
        mark(scene)


def _is_set_aside(source: Strip) -> bool:
    """Whether the editor has muted it, as against Facecast."""
    return source.mute and hiding.BLACK not in source.modifiers


def _review(source: Strip) -> Review:
    time, composites = compat.timing(source), links.results_of(source, links.COMPOSITE)
    if not composites:
        return Review(NOT_RENDERED, time.left)
    if (made := rendered.of(composites[0])) is None:
        return Review(OUT_OF_DATE, time.left)

    def on_timeline(frames: range) -> range:
        return range(frames.start + time.media_start, frames.stop + time.media_start)

    needed = plan.frames_needed(source)
    lacking = without(needed, [on_timeline(made.frames)])
    in_step = all(links.media_start(composite) == time.media_start for composite in composites)
    is_there = (shots.absolute(composites[0].directory) / composites[0].elements[0].filename).is_file()
    if not (in_step and is_there and made.digest == plan.digest(source)):
        state, start = OUT_OF_DATE, time.left
    elif lacking:
        state, start = OUT_OF_DATE, max(lacking[0].start, time.left)
    else:
        state, start = UP_TO_DATE if hiding.is_hidden(source) else SHOWING, time.left
    playing = plan.frames_playing(source)
    exposed, others, painted, blurred = (
        joined(overlap(on_timeline(frames), playing) for frames in from_pairs(pairs))
        for pairs in (made.exposed, made.others, made.painted, made.blurred)
    )
    return Review(state, start, exposed, others, painted, blurred)
