"""The second pass: each frame from the analysis and a bounded window of its neighbours."""

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import torch

from ..compositing.inputs import Mattes
from ..compositing.stages.deflicker import REACH
from ..models.interface import Generated
from .frame import MATTES, RenderedFrame
from .layer import Layer
from .prefetch import Item, prefetch

ALL_THREADS = torch.get_num_threads()
Pictures = Callable[[Sequence[int]], Iterator[np.ndarray]]
"""Reads frames by their rising numbers."""


class _Drafted(NamedTuple):
    plate: np.ndarray
    drafts: list[Any]
    """One for each layer; None where it has nothing on this frame."""


def render_frames(
    numbers: Sequence[int],
    layers: Sequence[Layer],
    plates: Pictures,
    holdouts: Sequence[Pictures | None],
    still: np.ndarray | None,
) -> Iterator[RenderedFrame]:
    """`holdouts` go with `layers`. The faces go in `still` if there is one, or else in the plates."""
    wanted = [{frame for number in numbers for frame in layer.window(number)} for layer in layers]
    needed = sorted(set(numbers if still is None else ()).union(*wanted))
    on_cpu = layers[0].device.type == "cpu"

    def stage(items: Iterator[Item], threads: int, depth: int = 2) -> Iterator[Item]:
        # On a GPU the stages already overlap, and a second thread would break the recording of its graphs.
        return prefetch(_with_threads(items, threads), depth) if on_cpu else items

    # Only a network and a whole portrait are large enough to share out among torch's threads.
    generated = [
        stage(layer.generate(sorted(frames)), ALL_THREADS, layer.animator.batch_size + 1)
        for layer, frames in zip(layers, wanted, strict=True)
    ]
    incoming = stage(_draft(needed, wanted, layers, plates, holdouts, generated), 1)
    torch.set_num_threads(max(ALL_THREADS // 4, 1) if still is None else ALL_THREADS)
    held: dict[int, _Drafted] = {}
    for number in numbers:
        held = {frame: drafted for frame, drafted in held.items() if frame >= number - REACH}
        uses = {number} if still is None else set()
        uses.update(*(layer.window(number) for layer in layers))
        while not uses <= held.keys():
            held.update([next(incoming)])
        output = (held[number].plate if still is None else still).copy()
        painted = [
            layer.finish(number, {frame: held[frame].drafts[index] for frame in uses}, output)
            for index, layer in enumerate(layers)
        ]
        yield _rendered(number, output, [mattes for mattes in painted if mattes])


def _with_threads(items: Iterator[Item], threads: int) -> Iterator[Item]:
    """Torch's count holds for the thread that sets it, once that thread has asked for it."""
    torch.get_num_threads()
    torch.set_num_threads(threads)
    yield from items


def _draft(
    needed: Sequence[int],
    wanted: Sequence[set[int]],
    layers: Sequence[Layer],
    plates: Pictures,
    holdouts: Sequence[Pictures | None],
    generated: Sequence[Iterator[Generated]],
) -> Iterator[tuple[int, _Drafted]]:
    """Each of the `needed` frames, drafted by the layers that want it."""
    mattes = [
        read(sorted(frames)) if read else repeat(None) for read, frames in zip(holdouts, wanted, strict=True)
    ]
    for frame, plate in zip(needed, plates(needed), strict=True):
        drafts = [
            layer.draft(frame, plate, next(holdout), next(faces)) if frame in frames else None
            for layer, frames, holdout, faces in zip(layers, wanted, mattes, generated, strict=True)
        ]
        yield frame, _Drafted(plate, drafts)


def _rendered(number: int, output: np.ndarray, painted: list[Mattes]) -> RenderedFrame:
    """Several faces' mattes are united."""
    rows, columns = (
        slice(
            min((mattes.box[axis].start for mattes in painted), default=0),
            max((mattes.box[axis].stop for mattes in painted), default=0),
        )
        for axis in (0, 1)
    )
    planes = np.zeros((len(MATTES), rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    for (own_rows, own_columns), own in painted:
        part = planes[:, own_rows.start - rows.start :, own_columns.start - columns.start :][
            :, : own.shape[1], : own.shape[2]
        ]
        np.maximum(part, own, out=part)
    return RenderedFrame(number, output, (rows, columns), dict(zip(MATTES, planes, strict=True)))
