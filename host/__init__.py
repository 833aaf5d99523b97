"""Everything that needs bpy and is neither an operator nor a panel.

It imports nothing, since the background Blender needs `strips.lone_strip` without the rest.
"""
