"""Faster forms of the networks, equal to within rounding. `checked_runtime` gives a model in one."""
