"""The sequencer's sidebar and the preferences. They only draw."""

from typing import Any

import bpy

from . import advanced, direct, faces, jobs, parameters, preferences, review, shot

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        preferences.Preferences,
        *shot.CLASSES,
        direct.FACECAST_PT_direct,
        *parameters.CLASSES,
        *faces.CLASSES,
        review.FACECAST_PT_review,
        *advanced.CLASSES,
        *jobs.CLASSES,
        review.FACECAST_PT_storage,
    )
)
_HEADER: Any = bpy.types.SEQUENCER_HT_header


def register() -> None:
    _register_classes()
    _HEADER.append(shot.draw_in_header)


def unregister() -> None:
    _HEADER.remove(shot.draw_in_header)
    _unregister_classes()
