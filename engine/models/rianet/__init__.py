"""RIA-Net: MoTrans plus branches that start at zero. docs/ria-net.md records how we read the paper."""

from pathlib import Path

SHIPPED = Path(__file__).parent / "small.safetensors"
