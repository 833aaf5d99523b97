"""The second pass: each frame from the analysis and a bounded window of its neighbours."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, repeat
from typing import Any, NamedTuple

import numpy as np
import torch

from ..compositing.moment import Mattes
from ..compositing.steady import REACH
from .frame import MATTES, RenderedFrame
from .layer import Layer
from .prefetch import prefetch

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
    incoming = _draft(needed, wanted, layers, plates, holdouts)
    # On a GPU the two stages already overlap, and a second thread would break the recording of its graphs.
    if layers[0].device.type == "cpu":
        incoming = prefetch(incoming)
    held: dict[int, _Drafted] = {}
    for number in numbers:
        held = {frame: drafted for frame, drafted in held.items() if frame >= number - REACH}
        uses = {number} if still is None else set()
        uses.update(*(layer.window(number) for layer in layers))
        while not uses <= held.keys():
            held.update([next(incoming)])
        output = (held[number].plate if still is None else still).copy()
        with torch.inference_mode():
            painted = [
                layer.finish(number, {frame: held[frame].drafts[index] for frame in uses}, output)
                for index, layer in enumerate(layers)
            ]
        yield _rendered(number, output, [mattes for mattes in painted if mattes])


def _draft(
    needed: Sequence[int],
    wanted: Sequence[set[int]],
    layers: Sequence[Layer],
    plates: Pictures,
    holdouts: Sequence[Pictures | None],
) -> Iterator[tuple[int, _Drafted]]:
    """Each of the `needed` frames, drafted by the layers that want it."""
    pictures = zip(needed, plates(needed), strict=True)
    mattes = [
        read(sorted(frames)) if read else repeat(None) for read, frames in zip(holdouts, wanted, strict=True)
    ]
    while batch := dict(islice(pictures, min(layer.animator.batch_size for layer in layers))):
        drafts = []
        for layer, frames, holdout in zip(layers, wanted, mattes, strict=True):
            own = [frame for frame in batch if frame in frames]
            with torch.inference_mode():
                made = layer.drafts(own, [batch[frame] for frame in own], list(islice(holdout, len(own))))
            drafts.append(dict(zip(own, made, strict=True)))
        yield from (
            (frame, _Drafted(plate, [each.get(frame) for each in drafts])) for frame, plate in batch.items()
        )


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
