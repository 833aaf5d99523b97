"""The second pass: each frame from the analysis and a bounded window of its neighbours."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, repeat, takewhile
from math import prod
from typing import NamedTuple

import numpy as np
import torch

from ..compositing.drafts import Draft, Prepared
from ..compositing.inputs import Directed, Mattes
from ..compositing.stages.deflicker import REACH
from ..models.acceleration.threads import set_threads
from ..models.interface import Generated
from ..output.frame import MATTES, RenderedFrame
from ..system.prefetch import map_ahead, prefetch
from .layer import Layer, Shown

LARGEST_BATCH = 8
BATCH_PIXELS = 17_000_000
"""A batch holds no more than this, which is eight frames of 1080p."""
PREPARERS = min((os.cpu_count() or 1) // 3, 4)
"""Threads for the NumPy work. Reading, drafting, finishing and writing already fill two cores, and more than
a few threads only wait for the interpreter."""
Pictures = Callable[[Sequence[int]], Iterator[np.ndarray]]
"""Reads frames by their rising numbers."""


class _Frame[Item](NamedTuple):
    number: int
    plate: np.ndarray
    layers: list[Item | None]
    """None where a layer has nothing on this frame."""


class _Drafted(NamedTuple):
    """Frames that are ready for their finish."""

    pictures: dict[int, np.ndarray]
    """To paint in."""
    drafts: list[dict[int, Shown[Draft]]]
    """For each layer, theirs and their neighbours'."""


def render_frames(
    numbers: Sequence[int],
    layers: Sequence[Layer],
    plates: Pictures,
    holdouts: Sequence[Pictures | None],
    still: np.ndarray | None,
) -> Iterator[RenderedFrame]:
    """`holdouts` go with `layers`. The faces go in copies of `still` if there is one, or else in the plates.

    A plate is copied only if it is read-only.
    """
    if still is not None:
        still = still.view()
        still.flags.writeable = False
    windows = [{frame for number in numbers for frame in layer.window(number)} for layer in layers]
    # A preview's neighbours are often the last one's.
    drafts = [
        layer.recent_drafts(own.difference(numbers)) for layer, own in zip(layers, windows, strict=True)
    ]
    wanted = [sorted(own - known.keys()) for own, known in zip(windows, drafts, strict=True)]
    needed, outputs = sorted(set(numbers if still is None else ()).union(*wanted)), set(numbers)
    all_threads = torch.get_num_threads()

    def prepare(frame: _Frame[tuple[Directed, Generated | None]]) -> _Frame[Shown[Prepared]]:
        prepared = [
            inputs and layer.prepare(*inputs, frame.number in outputs)
            for layer, inputs in zip(layers, frame.layers, strict=True)
        ]
        return _Frame(frame.number, frame.plate, prepared)

    # A GPU has one thread's work, since a second would break the recording of its graphs.
    on_cpu = layers[0].device.type == "cpu"
    generated = [
        prefetch(_with_threads(layer.generate(frames), all_threads), layer.batch_size + 1)
        if on_cpu and layer.batch_size > 1
        else layer.generate(frames)
        for layer, frames in zip(layers, wanted, strict=True)
    ]
    incoming = _gather(needed, wanted, layers, plates, holdouts, generated)
    # A preview is one batch, so nothing else has work until all of it is prepared.
    preparers = max(PREPARERS, 2) if len(needed) <= LARGEST_BATCH else PREPARERS
    drafted = _draft(numbers, layers, map_ahead(prepare, incoming, preparers, LARGEST_BATCH), drafts, still)
    if not on_cpu:
        return prefetch(_finish(drafted, layers, 1), LARGEST_BATCH // 2)
    # Only a network is large enough to share out among all of torch's threads.
    drafted = prefetch(_with_threads(drafted, max(all_threads // 4, 1)), 1)
    finishers = max(PREPARERS, 1 if still is None else 2)  # A whole portrait's finish is most of its work.
    return prefetch(_finish(drafted, layers, finishers), LARGEST_BATCH // 2)


def _with_threads[Item](items: Iterator[Item], threads: int) -> Iterator[Item]:
    set_threads(threads)
    yield from items


def _gather(
    needed: Sequence[int],
    wanted: Sequence[Sequence[int]],
    layers: Sequence[Layer],
    plates: Pictures,
    holdouts: Sequence[Pictures | None],
    generated: Sequence[Iterator[Generated | None]],
) -> Iterator[_Frame[tuple[Directed, Generated | None]]]:
    """Each of the `needed` frames, with the inputs of the layers that want it."""
    mattes = [read(frames) if read else repeat(None) for read, frames in zip(holdouts, wanted, strict=True)]
    sources = list(zip(layers, map(set, wanted), mattes, generated, strict=True))
    for number, plate in zip(needed, plates(needed), strict=True):
        inputs = [
            (layer.performer.direct(number, plate, next(holdout)), next(faces)) if number in frames else None
            for layer, frames, holdout, faces in sources
        ]
        yield _Frame(number, plate, inputs)


def _draft(
    numbers: Sequence[int],
    layers: Sequence[Layer],
    frames: Iterator[_Frame[Shown[Prepared]]],
    drafts: list[dict[int, Shown[Draft]]],
    still: np.ndarray | None,
) -> Iterator[_Drafted]:
    """Draft batch after batch, and pass each frame on once its neighbours are among the `drafts`."""
    waiting = deque(numbers)
    plates: dict[int, np.ndarray] = {}
    while waiting:
        batch = _next_batch(frames, still)
        plates |= {frame.number: frame.plate for frame in batch}
        for index, layer in enumerate(layers):
            drafts[index] |= layer.draft(
                {frame.number: own for frame in batch if (own := frame.layers[index])}
            )
        last = batch[-1].number if batch else np.inf
        batch.clear()
        while ready := _ready(islice(waiting, LARGEST_BATCH), layers, last):
            pictures = {waiting.popleft(): plates.pop(number) if still is None else still for number in ready}
            yield _Drafted(pictures, [*map(dict, drafts)])
        oldest = waiting[0] if waiting else np.inf
        plates = {number: plate for number, plate in plates.items() if number >= oldest}
        drafts = [{number: own[number] for number in own if number >= oldest - REACH} for own in drafts]


def _ready(waiting: Iterable[int], layers: Sequence[Layer], last_drafted: float) -> list[int]:
    def has_neighbours(number: int) -> bool:
        return max(number, *(layer.window(number).stop - 1 for layer in layers)) <= last_drafted

    return list(takewhile(has_neighbours, waiting))


def _next_batch(
    frames: Iterator[_Frame[Shown[Prepared]]], still: np.ndarray | None
) -> list[_Frame[Shown[Prepared]]]:
    batch, pixels = [], 0
    for frame in frames:
        batch.append(frame)
        pixels += max(prod(picture.shape[:2]) for picture in (frame.plate, still) if picture is not None)
        if len(batch) == LARGEST_BATCH or pixels + pixels // len(batch) > BATCH_PIXELS:
            break
    return batch


def _finish(batches: Iterator[_Drafted], layers: Sequence[Layer], threads: int) -> Iterator[RenderedFrame]:
    """Each batch is shared out among so many threads."""

    def paint(pictures: dict[int, np.ndarray], drafts: list[dict[int, Shown[Draft]]]) -> deque[RenderedFrame]:
        set_threads(1)
        outputs = {number: np.require(picture, requirements="W") for number, picture in pictures.items()}
        painted = [
            each for layer, own in zip(layers, drafts, strict=True) for each in layer.finish(outputs, own)
        ]
        return deque(
            _rendered(number, output, [mattes for frame, mattes in painted if frame == number])
            for number, output in outputs.items()
        )

    for pictures, drafts in batches:
        shares = np.array_split([*pictures], min(threads, len(pictures)))
        parts = ({number: pictures.pop(number) for number in share.tolist()} for share in shares)
        for frames in map_ahead(partial(paint, drafts=drafts), parts, threads * (threads > 1), threads):
            while frames:  # So that each is let go once it is written.
                yield frames.popleft()


def _rendered(number: int, output: np.ndarray, painted: list[Mattes]) -> RenderedFrame:
    box, planes = Mattes.united(painted)
    return RenderedFrame(number, output, box, dict(zip(MATTES, planes, strict=True)))
