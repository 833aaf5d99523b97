"""Everything that needs bpy and is neither an operator nor a panel.

The background Blender imports `lone_strip` without the rest, so nothing is imported until `register`.
"""


def register() -> None:
    from . import watchers
    from .settings import properties

    properties.register()
    watchers.register()


def unregister() -> None:
    from . import watchers
    from .settings import properties

    watchers.unregister()
    properties.unregister()
