"""Pictures and sound, in and out: `open_footage` for any footage, `Audio`, and the writers."""
