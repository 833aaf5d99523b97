"""Colour spaces by their roles, since every OpenColorIO configuration has names of its own."""

from typing import Any

import bpy

SCALES_HDR_MOVIES = bpy.app.version >= (5, 0)


def byte_space() -> str:
    """The space that Blender takes an 8-bit picture to be in."""
    return _space_of_new_image()


def float_space() -> str:
    """The scene-linear space of float pictures."""
    return _space_of_new_image(float_buffer=True)


def data_space() -> str:
    """The space of mattes, which are never converted."""
    return _space_of_new_image(is_data=True)


def _space_of_new_image(**kind: Any) -> str:
    """Python is not told the roles, but a new image is given one. They change from file to file."""
    image: Any = bpy.data.images.new("Facecast", 1, 1, **kind)
    name = image.colorspace_settings.name
    bpy.data.images.remove(image)
    return name
