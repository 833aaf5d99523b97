"""From a shot to its result strips and its preview."""
