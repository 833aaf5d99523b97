"""Clips, and the samples drawn from them."""
