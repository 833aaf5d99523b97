"""From a job to frames in memory: a shot, its layers and their scheduling."""
