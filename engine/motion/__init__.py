"""How a face moves: a filmed `Performance`, the `Director` who changes it, and its `Retargeter`."""
