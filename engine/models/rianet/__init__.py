"""`RiaNet`, which is MoTrans plus branches that start at zero, and its weights. See docs/ria-net.md."""

from pathlib import Path

SHIPPED = Path(__file__).parent / "small.safetensors"
