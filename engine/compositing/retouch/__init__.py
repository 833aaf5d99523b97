"""Directing the actor in their own picture: the whole of `retouch`, and the first step of any other mode."""
