"""Geometry, rasterising and tensor operations."""
