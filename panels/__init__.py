"""The sequencer's sidebar and the preferences. They only draw."""

import bpy

from . import faces, jobs, parameters, preferences, shot

register, unregister = bpy.utils.register_classes_factory(
    (preferences.Preferences, *shot.CLASSES, *faces.CLASSES, *parameters.CLASSES, *jobs.CLASSES)
)
