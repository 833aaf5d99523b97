# mypy: disable-error-code="valid-type"
"""Baking a performance."""

from ..host.compat import Context
from ..host.process.tasks import Steps
from ..host.settings import baking
from ..host.strips import shots
from .base import TaskOperator, chosen
from .render import STRIP


class Bake(TaskOperator):
    """Write the performance as keyframes of the controls, to edit it in the Graph Editor.
    What their keyframes and drivers added to it is taken in"""

    bl_idname = "facecast.bake"
    bl_label = "Bake Performance"
    bl_options = {"UNDO"}  # noqa: RUF012
    strip: STRIP

    def steps(self, context: Context) -> Steps[str]:
        return baking.bake(shots.claim(chosen(context, self.strip)))


class Unbake(TaskOperator):
    """Take the performance out of the keyframes again. Your changes to them stay, and add to it"""

    bl_idname = "facecast.unbake"
    bl_label = "Unbake"
    bl_options = {"UNDO"}  # noqa: RUF012
    strip: STRIP

    def steps(self, context: Context) -> Steps[str]:
        return baking.unbake(shots.claim(chosen(context, self.strip)))


CLASSES = (Bake, Unbake)
