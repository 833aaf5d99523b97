"""An NVIDIA card for a machine without one.

Its tensors say that they are on `cuda`, so the engine takes the branches that it takes on a card, but they
hold real values. As on a card, mixing devices raises, and so does waiting inside a recorded graph.
Torch's own `FakeTensorMode` has no values, and on a CPU build cannot index a `cuda` tensor.
"""

import threading
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch
from facecast.system import device
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CARD = torch.device("cuda", 0)
INDEXING = ("__getitem__", "__setitem__")
"""A tensor on a card takes its indices from either device."""
WAITS = ("item", "tolist", "nonzero", "__bool__", "__float__", "__int__", "__index__")
FROM_HOST = ("tensor", "as_tensor", "new_tensor")


class OnCard(Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device, is_cpu = CARD, False


def _tensors(nest):
    return [leaf for leaf in tree_leaves(nest) if isinstance(leaf, Tensor)]


def _place(value):
    """The kind of device that an argument names, if any."""
    kind = value.type if isinstance(value, torch.device) else value if isinstance(value, str) else None
    return kind if kind in ("cpu", "cuda") else None


class Card:
    """`fault(name, result)` may spoil what a function gives, and `calls` counts those run on the card."""

    def __init__(self):
        self.fault, self.calls, self._recording = lambda name, result: result, 0, None

    def run(self, function, args, kwargs):
        name, tensors = function.__name__, _tensors((args, kwargs))
        if name == "_has_compatible_shallow_copy_type":  # Or a module would keep its parameters' class.
            return type(args[0]) is type(args[1])
        asked = [_place(kwargs.get("device")), *(map(_place, args) if name == "to" else ())]
        place = "cpu" if name == "cpu" else next(filter(None, asked), None)
        if name == "to" and len(tensors) == 2:
            place = tensors[1].device.type
        here = [tensor for tensor in tensors if not isinstance(tensor, OnCard)]
        if name == "_parse_to" or (len(here) == len(tensors) and place != "cuda"):
            return function(*args, **kwargs)

        strays = [tensor for tensor in here if tensor.dim()]
        if name in ("numpy", "__array__"):
            raise TypeError("Cannot convert a cuda tensor to NumPy")
        if strays and name not in ("to", "copy_") and not (name in INDEXING and isinstance(args[0], OnCard)):
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
        if self._recording is not None and (strays or place == "cpu" or name in (*WAITS, *FROM_HOST)):
            raise RuntimeError(f"{name} is not permitted while a stream is capturing")
        if name in ("to", "cpu") and place not in (None, args[0].device.type):
            args = args[0].clone(), *args[1:]
        if name == "to":
            args = ["cpu" if _place(value) else value for value in args]
        if "device" in kwargs:
            kwargs = kwargs | {"device": "cpu"}

        def compute():
            return self.fault(name, function(*args, **kwargs))

        self.calls, result = self.calls + 1, compute()
        if self._recording is not None:
            self._recording.append((compute, result))
        for tensor in _tensors(result) if place != "cpu" and name != "copy_" else ():
            tensor.__class__ = OnCard
        return result

    @contextmanager
    def record(self, graph, **options):
        self._recording = graph.steps
        try:
            yield
        finally:
            self._recording = None


class Graph:
    """Replays the recorded calls on the same memory, and none of the Python around them."""

    def __init__(self):
        self.steps = []

    def pool(self):
        return id(self)

    def replay(self):
        with torch._C.DisableTorchFunction():
            for compute, result in self.steps:
                for old, new in zip(_tensors(result), _tensors(compute()), strict=True):
                    if old.data_ptr() != new.data_ptr():
                        old.copy_(new)


class Stream:
    def wait_stream(self, other):
        pass


class _Calls(TorchFunctionMode):
    def __init__(self, card):
        super().__init__()
        self._card = card

    def __torch_function__(self, function, types, args=(), kwargs=None):
        return self._card.run(function, args, kwargs or {})


@contextmanager
def plugged_in(monkeypatch):
    card, run, autocast = Card(), threading.Thread.run, torch.autocast

    def run_with_card(thread):
        with _Calls(card):
            run(thread)

    fakes = {
        "is_available": lambda: True,
        "get_device_properties": lambda place: SimpleNamespace(name="Fake", total_memory=8 << 30),
        "mem_get_info": lambda place: (8 << 30, 8 << 30),
        "Stream": Stream,
        "current_stream": Stream,
        "stream": nullcontext,
        "CUDAGraph": Graph,
        "graph": card.record,
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    monkeypatch.setattr(torch, "autocast", lambda place, *args, **kwargs: autocast("cpu", *args, **kwargs))
    monkeypatch.setattr(Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(device, "works", device.works.__wrapped__)
    monkeypatch.setattr(device, "why_no_cuda", device.why_no_cuda.__wrapped__)
    monkeypatch.setattr(threading.Thread, "run", run_with_card)
    with _Calls(card):
        yield card
