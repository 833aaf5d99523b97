"""Putting an animated face into the plate."""
