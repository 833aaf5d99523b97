"""PyTorch's file format before 1.6, in which the FOMM authors saved their checkpoints.

`torch.load` reads it only with a full unpickler, which runs whatever the file says. The format is three
pickles of header, the content with a reference in place of each storage, a list of those, and their bytes.
"""

import pickle
from collections import Counter, OrderedDict
from io import BufferedReader
from typing import Any

import torch
from torch import Tensor

MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
COUNT_BYTES = 8
"""Each storage's bytes follow the number of its elements."""
STORAGES = {
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}


def _view(storage: Tensor, offset: int, size: tuple, stride: tuple, *autograd: object) -> Tensor:
    return storage.as_strided(size, stride, offset)


ALLOWED = {
    "__builtin__.set": set,
    "collections.Counter": Counter,
    "collections.OrderedDict": OrderedDict,
    "torch.Size": tuple,
    "torch._utils._rebuild_parameter": lambda tensor, *autograd: tensor,
    "torch._utils._rebuild_tensor_v2": _view,
} | {f"torch.{name}Storage": dtype for name, dtype in STORAGES.items()}
"""What stands for each name that the states of networks, optimisers and schedulers hold."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BufferedReader, storages: dict[str, Tensor]) -> None:
        super().__init__(file, encoding="utf-8")
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in ALLOWED:
            raise pickle.UnpicklingError(f"GLOBAL {module}.{name} is not allowed")
        return ALLOWED[f"{module}.{name}"]

    def persistent_load(self, reference: Any) -> Tensor:
        _, dtype, key, _device, count, _ = reference
        if key not in self._storages:
            self._storages[key] = torch.empty(count, dtype=dtype)
        return self._storages[key]


def read_legacy(file: BufferedReader) -> Any:
    """The saved content, with its tensors on the CPU. A name outside `ALLOWED` raises `UnpicklingError`."""
    storages: dict[str, Tensor] = {}
    pickles = (_Unpickler(file, storages).load() for _ in range(5))
    if next(pickles) != MAGIC_NUMBER:
        raise ValueError("not saved by PyTorch")
    _version, _system, content, keys = pickles
    if sorted(keys) != sorted(storages):
        raise ValueError("a storage has no bytes")
    for storage in map(storages.__getitem__, keys):
        count = int.from_bytes(file.read(COUNT_BYTES), "little")
        if count != len(storage) or file.readinto(storage.view(torch.uint8).numpy().data) != storage.nbytes:
            raise EOFError
    return content
