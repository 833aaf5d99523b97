# mypy: disable-error-code="valid-type"
"""Choosing portraits and faces."""

from pathlib import Path

from bpy.props import BoolProperty, IntProperty, StringProperty

from ..engine.core.errors import FacecastError
from ..host.compat import Context, Strip
from ..host.process.tasks import Steps
from ..host.results import gathering
from ..host.settings import cast, faces
from ..host.settings.properties import session
from ..host.strips import shots
from .base import INDEX, ShotOperator, TaskOperator, chosen, face_of


class FindFaces(TaskOperator):
    """List the faces in the shot and in its portraits, to choose from"""

    bl_idname = "facecast.find_faces"
    bl_label = "Find Faces"

    def steps(self, context: Context) -> Steps[str]:
        return faces.find(gathering.claim(chosen(context), needs_portrait=False))


class PickFace(ShotOperator):
    """Use this face"""

    bl_idname = "facecast.pick_face"
    bl_label = "Pick Face"
    index: INDEX
    number: IntProperty()
    in_portrait: BoolProperty(options={"SKIP_SAVE"})
    in_take: BoolProperty(options={"SKIP_SAVE"})

    def act(self, context: Context, source: Strip) -> None:
        name = "performance_face" if self.in_take else "portrait_face" if self.in_portrait else "face"
        setattr(face_of(source, self.index), name, self.number)


class SamePerson(ShotOperator):
    """Say whether this face is the chosen person too, who was not recognised in another light or pose"""

    bl_idname = "facecast.same_person"
    bl_label = "Same Person"
    index: INDEX
    number: IntProperty()

    def act(self, context: Context, source: Strip) -> None:
        entry = face_of(source, self.index)
        numbers = {*entry.same_faces.replace(",", " ").split()} ^ {str(self.number)}
        entry.same_faces = ",".join(sorted(numbers, key=lambda text: (len(text), text)))


class CastOnSameFile(ShotOperator):
    """Put these portraits on the same people in every strip of this file"""

    bl_idname = "facecast.cast_on_same_file"
    bl_label = "Use on All Strips of This File"

    def act(self, context: Context, source: Strip) -> str:
        count = len(faces.cast_on_same_file(source))
        return f"Cast on {count} more strip{'s' * (count != 1)}"


class AddFace(ShotOperator):
    """Replace or direct another of the shot's faces, in the same render"""

    bl_idname = "facecast.add_face"
    bl_label = "Add Face"

    def act(self, context: Context, source: Strip) -> None:
        session().face_index = cast.add(source)


class RemoveFace(ShotOperator):
    """Leave this face as it is"""

    bl_idname = "facecast.remove_face"
    bl_label = "Remove Face"
    index: INDEX

    def act(self, context: Context, source: Strip) -> None:
        if face_of(source, self.index) == source.facecast:
            raise FacecastError("The first face cannot be removed: choose another")
        cast.remove(source, self.index)
        session().face_index = self.index - 1


class ShowFace(ShotOperator):
    """Show this face's settings"""

    bl_idname = "facecast.show_face"
    bl_label = "Show Face"
    bl_options = {"INTERNAL"}  # noqa: RUF012
    index: INDEX

    def act(self, context: Context, source: Strip) -> None:
        session().face_index = self.index


class OwnSettings(ShotOperator):
    """Switch between settings of this face's own and those of the first face. It is always directed alone"""

    bl_idname = "facecast.own_settings"
    bl_label = "Own Settings"
    index: INDEX

    def act(self, context: Context, source: Strip) -> None:
        if (face := face_of(source, self.index)) == source.facecast:
            raise FacecastError("The first face always has its own settings: choose another")
        if face.own_settings:
            face.own_settings = False
        else:
            cast.set_apart(source, self.index)


class TakePortrait(TaskOperator):
    """Take the portrait from this image, or from what this strip shows at the current frame"""

    bl_idname = "facecast.take_portrait"
    bl_label = "Take Portrait"
    bl_options = {"UNDO"}  # noqa: RUF012
    index: INDEX
    image: StringProperty(name="Image", options={"SKIP_SAVE"})
    strip: StringProperty(name="Strip", options={"SKIP_SAVE"})

    def steps(self, context: Context) -> Steps[None]:
        handle = gathering.claim(chosen(context), needs_portrait=False)
        take = faces.portrait_from_image if self.image else faces.portrait_from_strip
        return _take(handle, self.index, take(handle, self.image or self.strip))


def _take(handle: shots.Handle, index: int, steps: Steps[Path]) -> Steps[None]:
    path = yield from steps
    face_of(handle.get(), index).portrait = shots.portable(path)


CLASSES = (
    FindFaces,
    PickFace,
    SamePerson,
    CastOnSameFile,
    AddFace,
    RemoveFace,
    ShowFace,
    OwnSettings,
    TakePortrait,
)
