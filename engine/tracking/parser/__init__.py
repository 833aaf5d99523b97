"""The face parser: what each pixel of a head is, at any angle. It alone in `tracking` needs torch."""
