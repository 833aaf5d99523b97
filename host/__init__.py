"""Everything that needs bpy and is neither an operator nor a panel.

The background Blender imports `lone_strip` without the rest, so nothing is imported until `register`.
"""


def register() -> None:
    from . import properties, watchers

    properties.register()
    watchers.register()


def unregister() -> None:
    from . import properties, watchers

    watchers.unregister()
    properties.unregister()
