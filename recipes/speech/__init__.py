"""Training the speech head: which viseme is heard, and how the lips make it."""
