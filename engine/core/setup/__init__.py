"""Set Up: installing the engine's own Python and libraries."""
