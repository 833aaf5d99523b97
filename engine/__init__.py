"""Facecast's engine. It never imports bpy."""

__version__ = "0.2.0"
