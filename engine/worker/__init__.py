"""The engine as Blender's child process."""
