"""From a job to frames on disk."""

import os

# Torch's threads otherwise spin while they wait, and starve the decoder and the writers. Read on its import.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
