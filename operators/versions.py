# mypy: disable-error-code="valid-type"
"""Going back to an earlier render, and deleting those that nothing shows."""

from bpy.props import BoolProperty

from ..engine.core.errors import FacecastError
from ..host.compat import Context, Strip
from ..host.process.tasks import Steps
from ..host.results import preview, result_strips, review, storage
from .base import ShotOperator, TaskOperator


class Restore(ShotOperator):
    """Show the render before this one. Press again to come back. The settings stay as they are"""

    bl_idname = "facecast.restore"
    bl_label = "Restore"

    def act(self, context: Context, source: Strip) -> None:
        preview.end()
        if not result_strips.restore(source):
            raise FacecastError(f"{source.name} has no earlier render to restore")
        review.refresh(source.id_data)


class CleanUp(TaskOperator):
    """Delete for good the earlier renders and abandoned shots that no .blend shows. Painted frames stay"""

    bl_idname = "facecast.clean_up"
    bl_label = "Clean Up"
    everything: BoolProperty(
        description="Also delete unfinished renders, and those of files that are missing",
        options={"SKIP_SAVE"},
    )

    def steps(self, context: Context) -> Steps[str]:
        done = yield from storage.clean_up(self.everything)
        kept = f", and kept {len(done.painted)} painted frame(s)" if done.painted else ""
        return ". ".join([f"Deleted {done.versions} earlier render(s), {done.room}{kept}", *done.spared])


CLASSES = (Restore, CleanUp)
