"""Showing a person and placing them in a picture: the `Compositor` in chain.py, and the `Retoucher`."""
