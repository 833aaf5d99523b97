"""Finding, reading and recognising weights."""
