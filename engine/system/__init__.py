"""What the machine gives: downloaded assets and checkpoints, the device, caches and threads."""
