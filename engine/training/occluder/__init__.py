"""Training the occluder network."""
