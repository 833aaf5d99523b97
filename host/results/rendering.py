"""Rendering a shot, from its strip to its result strips."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...engine.core import folders
from ...engine.core.errors import FacecastError
from ...engine.core.spec.ranges import covering, from_pairs, runs, to_pairs
from .. import compat
from ..process.tasks import Steps
from ..strips import links
from ..strips.shots import Handle
from . import plan, preview, rendered, result_strips, review
from .plan import Plan
from .rendered import Pairs, Rendered


def render(handle: Handle) -> Steps[str]:
    """Returns a line for the editor."""
    preview.end()
    made = yield from plan.make(handle)
    reply = yield from _request(handle, made)
    strip, frames = handle.get(), _as_rendered(made, reply)
    result_strips.apply(strip, frames, made.job.output)
    folders.mark_finished(made.job.output / frames.version)
    review.tag(strip)
    review.mark(strip.id_data)
    notes = [f"{strip.name}: rendered {reply['rendered']} of {len(covering(made.numbers))} frames"]
    for pairs, text in (
        (frames.exposed, "the real face may show on {}"),
        (frames.blurred, "the face is blurred on {}"),
        (frames.painted, "kept {} painted"),
    ):
        if pairs:
            notes.append(text.format(sum(map(len, from_pairs(pairs)))))
    return ", ".join(notes)


def render_each(handles: list[Handle], faults: Sequence[str] = ()) -> Steps[str]:
    """A shot that fails does not stop the others. `faults` are those of shots that could not begin."""
    lines, faults = [], list(faults)
    for handle in handles:
        try:
            lines.append((yield from render(handle)))
        except FacecastError as fault:
            faults.append(str(fault))
    if faults:
        raise FacecastError("; ".join(dict.fromkeys(faults)))
    return "; ".join(lines) or "Every shot is up to date"


def render_part(handle: Handle, frames: range) -> Steps[str]:
    """Write the frames that show within the timeline's `frames`, as a farm's chunk, and add no strip."""
    made = yield from plan.make(handle)
    origin = compat.timing(handle.get()).origin
    numbers = [made.number(offset) for offset in made.offsets if origin + offset in frames]
    if not numbers:
        return f"{handle.name}: no frames in that range"
    reply = yield from _request(handle, replace(made, job=replace(made.job, frames=covering(numbers))))
    return f"{handle.name}: rendered {reply['rendered']} of {len(covering(numbers))} frames"


def _request(handle: Handle, made: Plan) -> Steps[dict[str, Any]]:
    composites = links.results_of(handle.get(), links.COMPOSITE)
    shown = rendered.of(composites[0]) if composites else None
    return made.request("render", shown=shown.version if shown else "")


def _as_rendered(made: Plan, reply: dict[str, Any]) -> Rendered:
    first = made.offsets.start + made.skipped

    def frames_of(numbers: set[int]) -> Pairs:
        return to_pairs(runs(frame for frame, number in enumerate(made.numbers, first) if number in numbers))

    def in_view(replaced: bool) -> Pairs:
        people = (pairs for _, has_portrait, pairs in reply["exposed"] if has_portrait == replaced)
        return frames_of({number for pairs in people for frames in from_pairs(pairs) for number in frames})

    return Rendered(
        version=reply["version"],
        digest=made.digest,
        first=first,
        runs=rendered.in_runs(made.numbers),
        suffix=reply["suffix"],
        size=reply["size"],
        direct=made.direct,
        in_plate=made.in_plate,
        exposed=in_view(replaced=True),
        others=in_view(replaced=False),
        painted=frames_of(set(reply["painted"])),
        notes=reply["notes"],
        blurred=frames_of({number for frames in from_pairs(reply["blurred"]) for number in frames}),
    )
