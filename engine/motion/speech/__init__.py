"""Lips, blinks and head movements from a voice."""
