"""Training the flicker refiner."""
