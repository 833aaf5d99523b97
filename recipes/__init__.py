"""The recipes that make the weights which Facecast ships. Each runs as `python -m recipes.NAME`."""
