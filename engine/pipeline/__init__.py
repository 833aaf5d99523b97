"""From a job to frames on disk."""
