"""The facecast command."""
