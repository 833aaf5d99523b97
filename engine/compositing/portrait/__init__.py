"""What is prepared once for a portrait."""
