"""`Deflicker`, the task that trains the flicker refiner, and its samples."""
