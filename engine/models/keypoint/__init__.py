"""FOMM, and what RIA-Net shares with it: the generator, dense motion and the animators."""
