"""Choosing the frame that relative motion is measured from."""

from collections.abc import Mapping

from ..job import Face


def choose_reference(face: Face, distances: Mapping[int, float]) -> int:
    """The editor's frame if it is one of a scene's, and otherwise the one nearest the portrait (eq. 18)."""
    chosen = face.option("reference")
    return chosen if chosen in distances else min(distances, key=distances.__getitem__)
