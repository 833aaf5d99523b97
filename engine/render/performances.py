"""Opening the sound or the other take that performs in the footage's place."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING

from ..core.errors import FacecastError
from ..core.folders import TAKES, WORKING
from ..core.progress import Progress
from ..core.spec.job import Face, Job, PerformanceFile
from ..core.spec.ranges import covering, in_words, overlap, widened, without
from ..media import pq
from ..media.anamorphic import as_seen
from ..media.audio import Audio, is_voice
from ..media.fingerprints import fingerprint_files
from ..media.footage import Footage
from ..media.opening import open_footage
from ..motion.sync import EASE, Sync
from ..motion.take import Take, nearest_frame
from ..output.analysing import shot_analysis
from ..tracking.track import Track

if TYPE_CHECKING:
    from ..motion.dub import Dub

SLIVER = 0.01
"""Of a frame. A file that runs on by less than this gets no frame for it."""


def fingerprint(performance: PerformanceFile) -> str:
    path = performance.path
    return fingerprint_files([path]) if is_voice(path) else open_footage(path).fingerprint


def sync_of(performance: PerformanceFile, rate: Fraction) -> Sync:
    """`rate` is the footage's."""
    if is_voice(performance.path):
        audio = Audio(performance.path)
        seconds = audio.end - audio.start
    else:
        take = open_footage(performance.path)
        seconds = float(take.count / _rate_of(take, rate))
    start = performance.start
    frames = range(math.floor(start), math.ceil(start + seconds * rate - SLIVER))
    return Sync(start, rate, overlap(frames, performance.span or frames))


def mismatches(job: Job, rate: Fraction, shot: range) -> Iterator[str]:
    """Notes on each performance that falls short of the shot or outlasts it, and a fault if it misses it.

    A span, of the job or of the performance, is meant.
    """
    for performance in dict.fromkeys(job.performances):
        frames, name = sync_of(performance, rate).frames, performance.path.name
        wanted = overlap(shot, performance.span or shot)
        if wanted and not overlap(frames, wanted):
            raise FacecastError(
                f"The performance {name} reaches none of frames {in_words(wanted)}: "
                "set performance_start to the frame on which it begins"
            )
        # Sound and picture seldom end on quite the same frame.
        if lacking := [part for part in without(wanted, [frames]) if len(part) > EASE]:
            parts = " and ".join(map(in_words, lacking))
            yield f"The performance {name} does not reach frames {parts}, which stay as they were performed"
        if not job.span and (dropped := len(overlap(frames, range(shot.stop, frames.stop)))) > EASE:
            yield (
                f"The performance {name} outlasts the footage, so its last {float(dropped / rate):.1f} s "
                f"({dropped} frames) are dropped: set extend to hold or bounce to keep them"
            )


def open_performance(
    job: Job, face: Face, rate: Fraction, shot: range, progress: Progress
) -> Dub | Take | None:
    if face.performance is None:
        return None
    path, sync = face.performance.path, sync_of(face.performance, rate)
    if is_voice(path):
        from ..motion.dub import Dub  # These need torch.
        from ..motion.speech.voice import Voice

        return Dub(Voice(path), sync)
    if not (sync.frames and (used := overlap(widened(sync.frames, EASE), shot))):
        return None
    footage = open_footage(path)
    own_rate = _rate_of(footage, rate)
    span = covering(nearest_frame(sync, frame, own_rate, footage.count) for frame in (used[0], used[-1]))
    # In a folder of its own, so that its people are never taken for the shot's.
    analysis = shot_analysis(Job(path, job.output / WORKING / TAKES, (), span=span), footage, progress)
    number = face.option("performance_face")
    if not analysis.people:
        raise FacecastError(
            f"No face found in the performance {path}: choose a take that shows one clearly, or a sound"
        )
    if number > len(analysis.people):
        raise FacecastError(
            f"The performance {path} has {len(analysis.people)} face(s): choose a lower performance_face"
        )
    return Take(as_seen(pq.as_light(footage)), own_rate, Track(analysis, number), sync)


def _rate_of(take: Footage, rate: Fraction) -> Fraction:
    """A folder of frames goes at the footage's rate."""
    return take.fps if take.timed else rate
