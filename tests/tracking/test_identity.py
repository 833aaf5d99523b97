import dlib
import numpy as np
from facecast.system import assets
from facecast.tracking.detectors import identity
from stage import actor, astronaut


def test_a_face_is_described_as_dlib_describes_it():
    network = dlib.face_recognition_model_v1(str(assets.fetch(assets.FACE_RECOGNITION)))
    for face in (actor(identity.SIZE), astronaut(identity.SIZE)):
        assert np.abs(identity.describe(face) - network.compute_face_descriptor(face)).max() < 1e-5
