"""Fitting the 3D head."""
