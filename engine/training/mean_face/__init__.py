"""Fitting the mean face."""
