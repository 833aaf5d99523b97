"""The sequencer's sidebar and the preferences. They only draw."""

import bpy

from . import direct, faces, jobs, parameters, preferences, review, shot

register, unregister = bpy.utils.register_classes_factory(
    (
        preferences.Preferences,
        *shot.CLASSES,
        review.FACECAST_PT_review,
        direct.FACECAST_PT_direct,
        *faces.CLASSES,
        *parameters.CLASSES,
        *jobs.CLASSES,
        review.FACECAST_PT_storage,
    )
)
