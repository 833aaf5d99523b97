"""Rendering a shot, from its strip to its result strips."""

from dataclasses import replace

from .. import compat
from ..process.tasks import Steps
from ..strips.shots import Handle
from . import plan, preview, result_strips


def render(handle: Handle) -> Steps[str]:
    """Returns a line for the editor."""
    preview.end()
    made = yield from plan.make(handle)
    plan.stamp_file(made.job.output).unlink(missing_ok=True)
    reply = yield from made.request("render")
    rendered = reply.pop("rendered")
    output = result_strips.RenderedFrames(**reply)
    strip = handle.get()
    result_strips.apply(strip, made, output)
    lost = f"; the face was lost on {len(output.lost)}" if output.lost else ""
    return f"{strip.name}: rendered {rendered} of {len(plan.covering(made.numbers))} frames{lost}"


def render_part(handle: Handle, frames: range) -> Steps[str]:
    """Write the frames that show within the timeline's `frames`, as a farm's chunk, and change no strip."""
    made = yield from plan.make(handle)
    origin = compat.timing(handle.get()).origin
    numbers = [made.number(offset) for offset in made.offsets if origin + offset in frames]
    if not numbers:
        return f"{handle.name}: no frames in that range"
    job = replace(made.job, frames=plan.covering(numbers))
    reply = yield from replace(made, job=job).request("render")
    return f"{handle.name}: rendered {reply['rendered']} of {len(plan.covering(numbers))} frames"
