"""All of the engine that Blender imports or runs: the standard library only, and Python 3.11."""
