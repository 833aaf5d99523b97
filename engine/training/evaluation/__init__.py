"""Scoring a model by rebuilding clips."""
