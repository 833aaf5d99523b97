"""Running jobs, and what they leave: output folders, caches, history and videos."""
