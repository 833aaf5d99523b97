"""The models that animate a portrait."""
