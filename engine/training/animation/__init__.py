"""`AnimationTask`, which trains RIA-Net or FOMM, with its losses, critics and synthetic clips."""
