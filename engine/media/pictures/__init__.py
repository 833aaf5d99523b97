"""Stills and folders of frames."""
