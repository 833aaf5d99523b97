"""Facecast, the Blender extension.

Nothing is imported until Blender registers it, because pytest imports this file too, without bpy.
"""


def register() -> None:
    from . import operators, panels
    from .host import watchers
    from .host.settings import properties

    for part in (properties, watchers, operators, panels):
        part.register()


def unregister() -> None:
    from . import operators, panels
    from .host import watchers
    from .host.settings import properties

    for part in (panels, operators, watchers, properties):
        part.unregister()
