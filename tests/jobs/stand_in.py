"""A renderer that takes no time, and a kill at a chosen step, for tests of the output folder."""

import os
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from facecast.jobs import run
from facecast.media.opening import open_footage
from facecast.media.pictures import png
from facecast.output.frame import MATTES, RenderedFrame
from facecast.system.cache import digest


def colour(job, number):
    """All that the stand-in shows on a frame."""
    face = job.faces[0]
    return number, round(face.value("feather", number)), round(100 * face.value("opacity", number))


class FlatShot:
    """What a job asks of a `Shot`. Each frame is of one `colour`."""

    size, tags, rate = (2, 2), png.PLAIN, 24
    notes = performances = ()
    analysis = SimpleNamespace(filmed=None, people=[], spans=[], scans=[], cuts_in=lambda frames: [])

    def __init__(self, job, progress=None):
        self.inputs = self.renderer = self.signatures = self
        self.job, self.footage = job, open_footage(job.driving)
        self.frames, self.key = job.span or range(1, self.footage.count + 1), self.footage.fingerprint

    def describe(self):
        return {"driving": self.footage.fingerprint, "faces": [{"face": 1, "performance": None}]}

    def people(self):
        return []

    def status(self, number):
        return ["tracked"]

    def covered(self, frame):
        return []

    def signature(self, number):
        return digest(self.key, colour(self.job, number))

    def render(self, numbers):
        for number in numbers:
            mattes = dict.fromkeys(MATTES, np.ones((2, 2), np.uint8))
            yield RenderedFrame(
                number, np.full((2, 2, 3), colour(self.job, number), np.uint8), np.s_[:, :], mattes
            )


@contextmanager
def standing_in():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "Shot", FlatShot)
        patch.setattr(run, "WRITERS", 1)  # So that files are written in one order.
        yield


class Killed(BaseException):
    pass


@contextmanager
def killed_at(fatal, *calls):
    """From the `fatal` one of these calls of `os` on, none has any effect: not even in a `finally`."""
    steps = count(1)

    def dying(call):
        def step(*arguments, **options):
            if next(steps) >= fatal:
                raise Killed
            return call(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for name in calls:
            patch.setattr(os, name, dying(getattr(os, name)))
        yield
