"""What needs the editor's attention: shots that are out of date, and faces that are not replaced."""

from dataclasses import dataclass, field

import bpy

from ...engine.core.spec.ranges import from_pairs, in_words, joined, overlap, without
from .. import compat
from ..compat import Scene, Strip
from ..strips import links, muting, shot_strip, shots
from . import digests, rendered, result_strips

NOT_RENDERED, OUT_OF_DATE, MISSING, UP_TO_DATE = "not rendered", "out of date", "missing", "up to date"
SHOWING, ORIGINAL = "uncovered", "original"
FRESH, STALE = "COLOR_04", "COLOR_01"
MARKER = "Facecast: "
"""The timeline's markers whose names start with this are ours."""


@dataclass(frozen=True)
class Review:
    """Its frames are the timeline's."""

    state: str
    start: int
    reason: str = ""
    exposed: list[range] = field(default_factory=list)
    others: list[range] = field(default_factory=list)
    painted: list[range] = field(default_factory=list)
    blurred: list[range] = field(default_factory=list)

    @property
    def is_due(self) -> bool:
        return self.state in (NOT_RENDERED, OUT_OF_DATE, MISSING)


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
    """Colour the shot strip by whether it is up to date, unless the editor has given it another colour."""
    colour, meta = STALE if of(source).is_due else FRESH, links.shot_strip(source)
    if meta and meta.color_tag in (FRESH, STALE, "NONE") and meta.color_tag != colour:
        meta.color_tag = colour


def mark(scene: Scene) -> None:
    """Keep a marker at each thing that the list shows, from the scene's first render on."""
    wanted = set()
    is_begun = any(strip.facecast.link.role == links.SHOT for strip in compat.all_strips(scene))
    for _, review in of_scene(scene) if is_begun else ():
        if review.state not in (UP_TO_DATE, ORIGINAL):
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
    """Whether the editor has muted it, or it is a part of another shot's source."""
    while (parent := source.parent_meta()) and not muting.is_muted_by_editor(source):
        if links.shot_strip(parent):
            return True
        source = parent
    return muting.is_muted_by_editor(source)


def _review(source: Strip) -> Review:
    time, left = compat.timing(source), links.cut(source).start
    composites = links.results_of(source, links.COMPOSITE)
    if source.facecast.use_original and not composites:
        return Review(ORIGINAL, left)
    if not composites:
        if links.loose_results_of(source):
            return Review(OUT_OF_DATE, left, "Its strips have been ungrouped")
        return Review(NOT_RENDERED, left, "It is exported black" * shots.hides_actor(source))
    if (made := rendered.of(composites[0])) is None:
        return Review(OUT_OF_DATE, left, digests.difference("", ""))

    def on_timeline(frames: range) -> range:
        return range(frames.start + time.media_start, frames.stop + time.media_start)

    playing, state = shot_strip.frames_playing(source), OUT_OF_DATE
    if reason := _missing_files(composites[0], [frame - time.media_start for frame in playing], made):
        state = MISSING
    elif any(links.media_start(composite) != time.media_start for composite in composites):
        reason = "The result has been moved inside its strip"
    elif reason := digests.difference(made.digest, digests.of(source)):
        pass
    elif lacking := without(playing, [on_timeline(made.frames)]):
        left, reason = max(lacking[0].start, left), f"Frames {in_words(lacking[0])} are not rendered"
    else:
        state = SHOWING if result_strips.is_uncovered(source) else UP_TO_DATE
    exposed, others, painted, blurred = (
        joined(overlap(on_timeline(frames), playing) for frames in from_pairs(pairs))
        for pairs in (made.exposed, made.others, made.painted, made.blurred)
    )
    return Review(state, left, reason, exposed, others, painted, blurred)


def _missing_files(composite: Strip, frames: list[int], made: rendered.Rendered) -> str:
    """Says where the files of these frames of the media were looked for, if any is not there."""
    folder, numbers = shots.absolute(composite.directory), dict(zip(made.frames, made.numbers, strict=True))
    names = {made.file_name(numbers[frame]) for frame in frames if frame in numbers}
    lacking = names - {file.name for file in folder.glob("*")}
    return f"{len(lacking)} of its frames cannot be found in {folder}" if lacking else ""
