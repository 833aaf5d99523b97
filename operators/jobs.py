# mypy: disable-error-code="valid-type"
"""What can be done with a line of the job history."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..host.compat import Context
from ..host.process.tasks import Steps
from ..host.results import history
from ..host.strips import shots
from .base import TaskOperator


class JobOperator(TaskOperator):
    @classmethod
    def poll(cls, context: Context) -> bool:
        return history.selected() is not None


class RefreshJobs(TaskOperator):
    """Read the job history again"""

    bl_idname = "facecast.refresh_jobs"
    bl_label = "Refresh Jobs"

    def steps(self, context: Context) -> Steps[None]:
        return history.refresh()


class ResumeJob(JobOperator):
    """Carry on with this job, keeping its finished frames"""

    bl_idname = "facecast.resume_job"
    bl_label = "Resume Job"
    bl_options = {"UNDO"}  # noqa: RUF012

    def steps(self, context: Context) -> Steps[str]:
        job = history.selected()
        return history.resume(job.number, Path(job.output))


class ExportJob(JobOperator):
    """Write this job's frames as an MP4, with the footage's sound"""

    bl_idname = "facecast.export_job"
    bl_label = "Export MP4"
    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default="*.mp4", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    overwrite: BoolProperty(description="Replace a video of other footage", options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Context, event: Any) -> Any:
        if self.filepath:
            return super().invoke(context, event)
        self.filepath, self._browsing = f"{history.selected().output}.mp4", True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Any:
        if not getattr(self, "_browsing", False):
            return super().execute(context)
        # The file browser ends in `execute`, which would block. It has warned of a file in the way.
        operators: Any = bpy.ops
        operators.facecast.export_job("INVOKE_DEFAULT", filepath=self.filepath, overwrite=True)
        return {"FINISHED"}

    def cancel(self, context: Context) -> None:
        if not getattr(self, "_browsing", False):
            super().cancel(context)

    def steps(self, context: Context) -> Steps[str]:
        video = shots.absolute(bpy.path.ensure_ext(self.filepath, ".mp4"))
        return history.export(history.selected(), video, self.overwrite)


CLASSES = (RefreshJobs, ResumeJob, ExportJob)
