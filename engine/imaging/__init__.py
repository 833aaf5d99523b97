"""Transforms and grids, rasterising, operations on arrays and tensors, and transfers to the device."""
