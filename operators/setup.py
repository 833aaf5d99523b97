# mypy: disable-error-code="valid-type"
"""Installing and removing the engine and its models."""

from bpy.props import EnumProperty

from ..engine.core.catalogue import CATALOGUE
from ..host.compat import Context
from ..host.process import runtime
from ..host.process.tasks import Steps
from .base import TaskOperator


class SetUp(TaskOperator):
    """Install PyTorch and the face tracker in a folder of their own. Blender's Python is left as it is"""

    bl_idname = "facecast.setup"
    bl_label = "Set Up Facecast"

    def steps(self, context: Context) -> Steps[str]:
        return runtime.install()


class RemoveRuntime(TaskOperator):
    """Delete the engine's private environment. Your frames and downloaded models stay"""

    bl_idname = "facecast.remove_runtime"
    bl_label = "Remove Engine"

    def steps(self, context: Context) -> Steps[str]:
        yield from runtime.remove()
        return "The engine was removed"


class Check(TaskOperator):
    """Ask the engine for its device, versions and models"""

    bl_idname = "facecast.check"
    bl_label = "Check Engine"

    def steps(self, context: Context) -> Steps[None]:
        return runtime.check()


class DownloadModel(TaskOperator):
    """Download the First Order Motion Model's published weights, and use them for new shots"""

    bl_idname = "facecast.download_model"
    bl_label = "Download FOMM"

    checkpoint: EnumProperty(
        name="Checkpoint",
        items=[
            (entry.name, entry.name, entry.summary)
            for entry in CATALOGUE
            if entry.model == runtime.FOMM.model
        ],
        options={"SKIP_SAVE"},
    )

    def steps(self, context: Context) -> Steps[str]:
        yield from runtime.download_model(self.checkpoint)
        return "FOMM is now the model for new shots"


class AcceptModel(TaskOperator):
    """Use a download that holds only FOMM's tensors, though it is not a copy that Facecast knows"""

    bl_idname = "facecast.accept_model"
    bl_label = "Accept Download"

    def steps(self, context: Context) -> Steps[str]:
        yield from runtime.accept_model()
        return "FOMM is now the model for new shots"


class DownloadSpeechModel(TaskOperator):
    """Download OpenAI's Whisper tiny, with which a voice moves the lips. No sound leaves this computer"""

    bl_idname = "facecast.download_speech_model"
    bl_label = "Download Speech Model"

    def steps(self, context: Context) -> Steps[str]:
        yield from runtime.download_speech_model()
        return "A sound strip can now be a shot's performance"


CLASSES = (SetUp, RemoveRuntime, Check, DownloadModel, AcceptModel, DownloadSpeechModel)
