"""The engine's process, and the long work that waits for it."""
