"""From a job to frames in memory: a `Shot`, with a `Layer` for each face."""
