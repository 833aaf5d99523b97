"""Training and measuring the neural models."""
