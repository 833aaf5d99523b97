"""What a click, a script or the command line does."""

from typing import Any

import bpy

from . import base, command, direct, faces, jobs, preview, render, settings, setup, versions

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        base.Cancel,
        *render.CLASSES,
        *preview.CLASSES,
        *direct.CLASSES,
        *faces.CLASSES,
        *settings.CLASSES,
        *setup.CLASSES,
        *jobs.CLASSES,
        *versions.CLASSES,
    )
)
_command: Any = None


def register() -> None:
    global _command
    _register_classes()
    _command = bpy.utils.register_cli_command("facecast", command.main)


def unregister() -> None:
    bpy.utils.unregister_cli_command(_command)
    _unregister_classes()
