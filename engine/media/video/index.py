"""A video's packets: where each is in the file, and when it shows."""

from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..fingerprints import remembered
from ..footage import DEFAULT_FPS
from ..limits import check_size
from .packets import BROKEN_COUNT, NONE, REORDERED, is_joinable, open_video, scan

LONGEST_PAUSE = 10
"""The seconds past which ffmpeg too takes a jump in a broadcast stream's clock for a join."""


class Index:
    """Packets count in the file's order. A picture's `position` is its place in the order of showing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        container, stream = open_video(path)
        with container:
            check_size(path, stream.cctx.width, stream.cctx.height)
            self.joinable = is_joinable(container)
            self.tick, self.rate = Fraction(str(stream.time_base)), Fraction(str(stream.guessed_rate or 0))
            self.start = stream.start_time or 0
            self.stream = container.streams.video.index(stream)
            self.pixel_aspect = Fraction(str(stream.sample_aspect_ratio or 1))
            self.has_audio = any(track.cctx for track in container.streams.audio)
            packets = remembered("packets-1", [path], lambda: scan(path, container, stream))
            is_avi = container.format.name == "avi"
            self.late = is_avi and stream.cctx.has_b_frames
            """Whether its timestamps put the pictures behind the sound, which `seconds` does not."""
        self.unusable = int(packets["key"].argmax())
        """How many packets come before the first keyframe. They are not counted."""
        self.packets = packets = packets[self.unusable :]
        self.timed = not is_avi and NONE not in packets["pts"]
        """Otherwise only decoding tells the order of the pictures."""
        known = np.flatnonzero(packets["dts"] != NONE)
        steps = np.diff(packets["dts"][known]) * float(self.tick)
        joins = known[1:][(steps < 0) | (steps > LONGEST_PAUSE)] if self.joinable else known[:0]
        self.parts: list[int] = [0, *joins.tolist(), len(packets)]
        """Where each of the files that were joined into this one begins, and where the last ends."""
        clocks = [self._clock(part, is_avi) for part in np.split(packets, joins)]
        intervals = np.concatenate([np.diff(np.sort(clock)) for clock in clocks])
        interval = np.median(intervals) if intervals.size else 0
        self.shifts = np.cumsum([0, *(a.max() + interval - b.min() for a, b in pairwise(clocks))])
        """The seconds to add to each part's own clock."""
        seconds = np.concatenate([clock + shift for clock, shift in zip(clocks, self.shifts, strict=True)])
        self.order = np.argsort(seconds, kind="stable")
        self.seconds, self.positions = seconds[self.order], np.argsort(self.order)
        self.keys = np.union1d(0, np.flatnonzero(packets["key"]))
        self.key_positions = np.append(self.positions[self.keys], len(packets))
        self.damaged = np.zeros(len(packets), bool)
        """By position."""
        for number in np.flatnonzero(packets["bad"]).tolist():
            # A join breaks a transport stream's counter too.
            if packets["bad"][number] != BROKEN_COUNT or not any(abs(joins - number) < REORDERED):
                # The picture before stands in for any that have vanished.
                first = self.positions[number:].min() - (1 if self.timed else REORDERED)
                self.damaged[max(0, first) : self.next_key(number) + REORDERED * (not self.timed)] = True

    def next_key(self, number: int) -> int:
        """The position of the first keyframe after a packet."""
        return int(self.key_positions[np.searchsorted(self.keys, number, "right")])

    def _clock(self, packets: np.ndarray, is_avi: bool) -> np.ndarray:
        """The time of each packet. Where only decoding is timed, pictures show at the same pace."""
        if self.timed:
            return packets["pts"] * float(self.tick)
        steady, known = np.arange(len(packets)) / float(self.rate or DEFAULT_FPS), packets["dts"] != NONE
        if not known.any():
            return steady
        seconds = steady + np.interp(
            steady, steady[known], (packets["dts"] * float(self.tick) - steady)[known]
        )
        stated = packets["pts"][0]
        return seconds if is_avi or stated == NONE else seconds - seconds[0] + stated * float(self.tick)
