"""Video, stills and sequences, in and out."""
