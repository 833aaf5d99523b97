"""Faster forms of the networks for inference. They compute the same function, to within rounding."""
