"""The one table of models. A .blend stores a model by its place here, so add new ones at the end."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Model:
    name: str
    label: str
    summary: str
    module: str
    """Where its `load` is, as `importlib` takes it from `models/`. See `models/interface.py`."""
    is_network: bool = False
    """Whether it is a keypoint network: it takes a checkpoint, and paints at a fixed, small size."""
    poses_face: bool = True
    """Whether it can undo the expression that the portrait was photographed with."""


# fmt: off
TABLE = (
    Model("mesh", "Mesh", "Built in and fast: warps the portrait at its full resolution", ".mesh"),
    Model("fomm", "FOMM", "The First Order Motion Model, which needs its downloaded weights",
          ".keypoint.model", is_network=True, poses_face=False),
    Model("ria-net", "RIA-Net",
          "A transformer network, with small built-in weights or a checkpoint of your own",
          ".keypoint.model", is_network=True),
)
# fmt: on

MODELS = {model.name: model for model in TABLE}
NETWORKS = tuple(model.name for model in TABLE if model.is_network)
