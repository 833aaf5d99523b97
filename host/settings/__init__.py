"""What the editor sets, and what a .blend stores."""
