"""Deciding which tracklets show the same person, and numbering people so that a number never moves."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..core.spec.ranges import overlap
from .recognition import Identity
from .tracklets import WIDTH, Tracklet, X, Y, takes_up

SAME_PERSON = 0.42
"""The greatest distance between one person's mean descriptions. Between people it was 0.45 and up."""
NOISE = 0.22
"""How far one description lies from its person's mean. A mean of few is allowed that much more."""
CONTINUITY, BLIND_CONTINUITY = 0.12, 0.4
"""What is forgiven when one tracklet takes up where another stopped; and if one had no clear view."""
RECENT = 15
MIN_APPEARANCE = 8
"""Whoever is seen for fewer frames than this in all is a false alarm."""

Sighting = tuple[int, int, int]
"""A frame, and the x and y of a face on it. It finds that face again in any analysis."""


@dataclass(eq=False)
class _Group:
    tracklets: list[Tracklet]
    identity: Identity
    numbered: bool = False

    def can_take(self, other: _Group) -> bool:
        both = sorted(self.tracklets + other.tracklets, key=lambda tracklet: tracklet.first)
        apart = all(before.frames.stop <= after.first for before, after in pairwise(both))
        return apart and not (self.numbered and other.numbered)

    def take(self, other: _Group) -> None:
        self.tracklets, other.tracklets = self.tracklets + other.tracklets, []
        self.identity = pooled([self.identity, other.identity])


def pooled(identities: Sequence[Identity]) -> Identity:
    looks = np.array([identity.looks for identity in identities])
    means = [identity.mean for identity in identities]
    return Identity(np.average(means, 0, looks if looks.any() else None), int(looks.sum()))


def sighting(tracklet: Tracklet) -> Sighting:
    middle = len(tracklet.frames) // 2
    return tracklet.first + middle, round(tracklet.places[middle, X]), round(tracklet.places[middle, Y])


def find_people(
    tracklets: Sequence[Tracklet], sightings: Sequence[Sequence[Sighting]]
) -> list[list[Tracklet]]:
    """The tracklets of each person's sightings. One that two people claim goes to the first."""
    marks = sorted((*seen, person) for person, all_seen in enumerate(sightings) for seen in all_seen)
    people: list[list[Tracklet]] = [[] for _ in sightings]
    for tracklet in tracklets:
        during = marks[bisect_left(marks, (tracklet.first,)) : bisect_left(marks, (tracklet.frames.stop,))]
        for person in sorted(person for *seen, person in during if tracklet.is_at(*seen))[:1]:
            people[person].append(tracklet)
    return people


def number_people(
    tracklets: Sequence[Tracklet],
    cuts: Sequence[int],
    span: range,
    people: Sequence[Sequence[Tracklet]] = (),
    identities: Sequence[Identity | None] = (),
) -> list[list[Tracklet]]:
    """`people` with any more of their tracklets, then the others who appear in `span`, by prominence.

    `tracklets` rise by first frame. `identities` stand for those of `people` who have no tracklet yet.
    """
    known = [identity_of(person) for person in people]
    for index, identity in enumerate(identities):
        known[index] = known[index] or identity
    numbered = [
        identity and _Group(list(person), identity, True)
        for person, identity in zip(people, known, strict=True)
    ]
    group_of = {tracklet: _Group([tracklet], tracklet.identity) for tracklet in tracklets}
    group_of |= {tracklet: group for group in numbered if group for tracklet in group.tracklets}
    for before, after in _continuations(tracklets, cuts):
        keeper, other = sorted((group_of[before], group_of[after]), key=lambda group: not group.numbered)
        if keeper is not other and keeper.can_take(other):
            group_of |= dict.fromkeys(other.tracklets, keeper)
            keeper.take(other)

    groups = [group for group in numbered if group]
    strangers = (group for group in dict.fromkeys(group_of.values()) if not group.numbered)
    for stranger in sorted(strangers, key=lambda group: -group.identity.looks):
        gaps = [(_unlikeness(group.identity, stranger.identity), group) for group in groups]
        alike = (group for gap, group in sorted(gaps, key=lambda pair: pair[0]) if gap < 0)
        if match := next((group for group in alike if group.can_take(stranger)), None):
            match.take(stranger)
        else:
            groups.append(stranger)

    newcomers = [
        group.tracklets
        for group in groups
        if not group.numbered
        and prominence(group.tracklets, span)
        and sum(len(tracklet.frames) for tracklet in group.tracklets) >= min(MIN_APPEARANCE, len(span) / 4)
    ]
    newcomers.sort(key=lambda person: -prominence(person, span))
    everyone = [*(group.tracklets if group else [] for group in numbered), *newcomers]
    return [sorted(person, key=lambda tracklet: tracklet.first) for person in everyone]


def identity_of(person: Sequence[Tracklet]) -> Identity | None:
    return pooled([tracklet.identity for tracklet in person]) if person else None


def prominence(tracklets: Iterable[Tracklet], span: range) -> float:
    """Time on screen within `span`, weighed by the face's width."""
    return sum(
        len(overlap(tracklet.frames, span)) * float(np.median(tracklet.places[:, WIDTH]))
        for tracklet in tracklets
    )


def _unlikeness(one: Identity, other: Identity) -> float:
    """How far apart two identities are, beyond what one person's can be: under 0 for one person."""
    noise = NOISE * np.sqrt(1 / max(one.looks, 1) + 1 / max(other.looks, 1))
    return float(np.linalg.norm(one.mean - other.mean) - np.hypot(SAME_PERSON, noise))


def _continuations(tracklets: Sequence[Tracklet], cuts: Sequence[int]) -> list[tuple[Tracklet, Tracklet]]:
    """The pairs in which a face was lost and soon found again, the likeliest first."""
    firsts, pairs = [tracklet.first for tracklet in tracklets], []
    for before in tracklets:
        stop = before.frames.stop
        for after in tracklets[bisect_left(firsts, stop) : bisect_left(firsts, stop + RECENT)]:
            if bisect_right(cuts, before.first) == bisect_right(cuts, after.first) and takes_up(
                before, after
            ):
                forgiven = CONTINUITY if before.identity.looks and after.identity.looks else BLIND_CONTINUITY
                if (gap := _unlikeness(before.identity, after.identity)) < forgiven:
                    pairs.append((gap, before, after))
    return [(before, after) for _, before, after in sorted(pairs, key=lambda pair: pair[0])]
