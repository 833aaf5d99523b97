"""The least that a model can be: the portrait's face, moved rigidly to meet the actor's."""

import numpy as np
from facecast.face.topology import POINTS_68
from facecast.imaging.geometry import Similarity
from facecast.models.interface import Generated


class ToyAnimator:
    batch_size, resolution = 1, 1.0

    def __init__(self, subject):
        self.performance, self.landmarks = subject.performance, subject.portrait.landmarks[:, :2]
        self.extent = self.landmarks

    def reference(self, frame):
        return self.performance.scene_at(frame).frames[0]

    def generate(self, requests):
        actors = (self.performance.landmarks(request.frame)[:, :2] for request in requests)
        return [
            Generated(
                unmoved,
                self.landmarks,
                actor[POINTS_68],
                Similarity.fit(self.landmarks, actor),
                needs_mouth=1,
            )
            for actor in actors
        ]


def unmoved(grid):
    return np.float32([0, 0, 1])[:, None, None] * np.ones((grid.height, grid.width), np.float32)


class Toy:
    label, revision, sha256, animator = "toy", 1, None, ToyAnimator


def load(job):
    return Toy()
