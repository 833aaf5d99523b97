"""The second pass: each frame from the analysis and a bounded window of its neighbours."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from ..compositing.moment import Mattes
from ..compositing.steady import REACH
from .frame import MATTES, RenderedFrame
from .layer import Layer

Pictures = Callable[[Sequence[int]], Iterator[np.ndarray]]
"""Reads frames by their rising numbers."""


def render_frames(
    numbers: Sequence[int],
    layers: Sequence[Layer],
    plates: Pictures,
    holdouts: Sequence[Pictures | None],
    still: np.ndarray | None,
) -> Iterator[RenderedFrame]:
    """`holdouts` go with `layers`. The faces are put in `still` if there is one, and otherwise in the plates."""
    wanted = [{frame for number in numbers for frame in layer.window(number)} for layer in layers]
    needed = sorted(set(numbers if still is None else ()).union(*wanted))
    incoming = zip(needed, plates(needed), strict=True)
    incoming_holdouts = [read and read(sorted(frames)) for read, frames in zip(holdouts, wanted, strict=True)]
    batch_size = min(layer.animator.batch_size for layer in layers)
    held: dict[int, np.ndarray] = {}
    drafts: list[dict[int, Any]] = [{} for _ in layers]

    def take_in_batch() -> None:
        batch = dict(islice(incoming, batch_size))
        held.update(batch)
        for layer, done, frames, holdout in zip(layers, drafts, wanted, incoming_holdouts, strict=True):
            if own := [frame for frame in batch if frame in frames]:
                mattes = [next(holdout) if holdout else None for _ in own]
                done.update(zip(own, layer.drafts(own, [batch[frame] for frame in own], mattes), strict=True))

    for number in numbers:
        with torch.inference_mode():
            while (still is None and number not in held) or any(
                frame not in done
                for layer, done in zip(layers, drafts, strict=True)
                for frame in layer.window(number)
            ):
                take_in_batch()
            output = (held[number] if still is None else still).copy()
            painted = [layer.finish(number, done, output) for layer, done in zip(layers, drafts, strict=True)]
        yield _rendered(number, output, [mattes for mattes in painted if mattes])
        for store in (held, *drafts):
            for frame in [frame for frame in store if frame <= number - REACH]:
                del store[frame]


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
