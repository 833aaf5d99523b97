"""The built-in model: the actor's motion applied to the portrait's own face mesh."""

from .animator import MeshAnimator

__all__ = ["MeshAnimator"]
