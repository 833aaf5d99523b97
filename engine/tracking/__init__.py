"""Finding and following faces: those in a `Portrait`, an `Analysis` of footage, and each `Track` in it."""
