"""The sequencer's sidebar and the preferences. They only draw."""

import bpy

from . import faces, jobs, parameters, preferences, review, shot

register, unregister = bpy.utils.register_classes_factory(
    (
        preferences.Preferences,
        *shot.CLASSES,
        review.FACECAST_PT_review,
        *faces.CLASSES,
        *parameters.CLASSES,
        *jobs.CLASSES,
        review.FACECAST_PT_storage,
    )
)
