"""The one exception that users are meant to see."""


class FacecastError(Exception):
    """A fault in the input or the machine. Its text is one line that names the cause and the remedy."""
