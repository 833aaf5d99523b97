"""Facecast, the Blender extension.

Nothing is imported until Blender registers it, because pytest imports this file too, without bpy.
"""


def register() -> None:
    from . import host, operators, panels

    for part in (host, operators, panels):
        part.register()


def unregister() -> None:
    from . import host, operators, panels

    for part in (panels, operators, host):
        part.unregister()
