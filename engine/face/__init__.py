"""What is true of any face: its topology, pose and atlas."""
