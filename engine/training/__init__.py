"""`facecast train` and `evaluate`: `trainer.train` runs a `TrainingConfig`, and `evaluation` scores."""
