"""Arithmetic on ranges of frames."""

from collections.abc import Iterable


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def widened(frames: range, margin: int) -> range:
    return range(frames.start - margin, frames.stop + margin)


def covering(numbers: Iterable[int]) -> range:
    numbers = list(numbers)
    return range(min(numbers), max(numbers) + 1)


def spanning(*ranges: range) -> range:
    """The shortest range that holds them all. Empty ones do not count."""
    ends = [end for frames in ranges if frames for end in (frames[0], frames[-1])]
    return covering(ends) if ends else range(0)


def joined(ranges: Iterable[range]) -> list[range]:
    """The same frames in order, in as few ranges as can hold them."""
    whole: list[range] = []
    for frames in sorted(filter(None, ranges), key=lambda frames: frames.start):
        if whole and frames.start <= whole[-1].stop:
            whole[-1] = range(whole[-1].start, max(whole[-1].stop, frames.stop))
        else:
            whole.append(frames)
    return whole


def runs(numbers: Iterable[int]) -> list[range]:
    return joined(range(number, number + 1) for number in numbers)


def without(frames: range, taken: Iterable[range]) -> list[range]:
    """The parts of `frames` that are in none of `taken`."""
    inside = joined(overlap(frames, each) for each in taken)
    starts, stops = (
        [frames.start, *(each.stop for each in inside)],
        [*(each.start for each in inside), frames.stop],
    )
    return list(filter(None, map(range, starts, stops)))


def to_pairs(ranges: Iterable[range]) -> list[list[int]]:
    """Each range's first and last frame, as JSON holds them."""
    return [[frames[0], frames[-1]] for frames in ranges]


def from_pairs(pairs: Iterable[Iterable[int]]) -> list[range]:
    return [range(first, last + 1) for first, last in pairs]


def in_words(frames: range) -> str:
    return f"{frames[0]}-{frames[-1]}" if len(frames) > 1 else str(frames[0])
