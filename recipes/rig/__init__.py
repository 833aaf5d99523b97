"""Fitting the face rig."""
