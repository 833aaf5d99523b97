"""Training the neutraliser."""
