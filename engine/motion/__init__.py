"""Performances: how a face moves, whatever that was taken from."""
