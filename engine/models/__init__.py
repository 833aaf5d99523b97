"""The models that animate a portrait, each an `Animator` as interface.py describes."""
