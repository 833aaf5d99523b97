"""What is true of any face: its topology, pose, atlas and rig, and its eyes, lips, skin and skull."""
