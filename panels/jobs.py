"""The job history."""

from typing import Any

import bpy

from ..host.compat import Context
from ..host.process import runtime, tasks
from ..host.results import history
from ..host.settings import properties
from . import common
from .common import Layout

ICONS = {"done": "CHECKMARK", "running": "PLAY", "failed": "ERROR"}


class FACECAST_UL_jobs(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, context: Context, layout: Layout, data: Any, item: Any, icon: int, owner: Any, index_name: str
    ) -> None:
        layout.label(text=item.name, icon=ICONS.get(item.state, "PAUSE"), translate=False)


class FACECAST_PT_jobs(common.Advanced):
    bl_label = "Jobs"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return runtime.is_ready()

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        tasks.request_refresh(history.refresh)
        session = properties.session()
        row = layout.row()
        row.template_list("FACECAST_UL_jobs", "", session, "jobs", session, "job_index", rows=4)
        row.operator("facecast.refresh_jobs", text="", icon="FILE_REFRESH")
        if (job := history.selected()) is None:
            return
        common.paragraph(layout, context, job.summary)
        if job.error:
            common.paragraph(layout, context, job.error, "ERROR", alert=True)
        row = layout.row(align=True)
        row.operator("facecast.resume_job", text="Resume", icon="PLAY")
        row.operator("wm.path_open", text="Folder", icon="FILE_FOLDER").filepath = job.output
        row.operator("facecast.export_job", text="MP4", icon="EXPORT")


CLASSES = (FACECAST_UL_jobs, FACECAST_PT_jobs)
