"""The output folder: its versions and their frames, shot.json, and the stored analysis."""
