"""CUDA graphs: a network's hundreds of kernel launches become one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

Function = Callable[..., Sequence[Tensor]]
WARM_UP_RUNS = 2


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: Sequence[Tensor]


class Replayed:
    """A function of tensors, recorded once for each set of shapes. It must never wait for the device."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._recordings: dict[tuple[torch.Size, ...], Recording] = {}
        self._stream = torch.cuda.Stream()  # Graphs share a pool's memory only if they share a stream.

    @torch.inference_mode()  # whatever the caller's mode, or inputs recorded in it could not be refilled
    def __call__(self, *tensors: Tensor) -> list[Tensor]:
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes not in self._recordings:
            self._recordings[shapes] = self._record([tensor.clone() for tensor in tensors])
        graph, inputs, outputs = self._recordings[shapes]
        for slot, tensor in zip(inputs, tensors, strict=True):
            slot.copy_(tensor)
        graph.replay()
        return [output.clone() for output in outputs]

    def _record(self, inputs: list[Tensor]) -> Recording:
        # cuDNN sets itself up on first use, which cannot be recorded.
        side = self._stream
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_RUNS):
                self._function(*inputs)
        torch.cuda.current_stream().wait_stream(side)
        # The graphs can share memory because each one's outputs are copied before the next runs.
        pool = next((recording.graph.pool() for recording in self._recordings.values()), None)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool, stream=side, capture_error_mode="thread_local"):
            outputs = self._function(*inputs)
        return Recording(graph, inputs, outputs)
