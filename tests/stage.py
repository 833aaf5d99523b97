"""Small shots staged from the sample media."""

from functools import cache

import cv2
import numpy as np
from facecast.core.spec.job import Face, Job
from facecast.face.pose import face_crop
from facecast.imaging.geometry import Similarity, cut_out
from facecast.media.opening import open_footage
from facecast.media.pictures.stills import read_still
from facecast.render.shot import Shot
from facecast.system import assets
from facecast.tracking.detectors.faces import find_faces

SMILING = 320
"""From this frame of the sample clip, the actor smiles at the camera with nothing in the way."""


@cache
def clip_frames(first, count):
    """(360, 360, 3) around the sample clip's actor, whose face is about 190 px wide."""
    frames = open_footage(assets.fetch(assets.SAMPLE_CLIP)).read(range(first, first + count))
    return tuple(frame[:, 270:630].copy() for frame in frames)


def actor(side=160, frame=SMILING):
    """One picture of her, with a face half as wide as it is."""
    return cut_out(clip_frames(frame, 1)[0], _actors_head(frame), side)


def astronaut(side=160):
    return cut_out(*_astronaut(), side)


@cache
def _actors_head(frame):
    return _head_in(clip_frames(frame, 1)[0])


@cache
def _astronaut():
    picture = read_still(assets.fetch(assets.SAMPLE_PORTRAIT))
    return picture, _head_in(picture)


def _head_in(picture):
    crop = face_crop(find_faces(picture)[0], 2.0)
    return Similarity(crop.scale, crop.shift)


def scene(*placed, size=(400, 200), shade=70):
    """Pictures, each with its left and top, on a plain ground. They may hang over its edges."""
    canvas = np.full((size[1], size[0], 3), shade, np.uint8)
    for picture, left, top in placed:
        shift = np.float32([[1, 0, left], [0, 1, top]])
        cv2.warpAffine(picture, shift, size, canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return canvas


def save(path, picture):
    cv2.imwrite(str(path), picture[..., [2, 1, 0, 3][: picture.shape[2]]])
    return path


def footage(folder, plates):
    folder.mkdir(parents=True, exist_ok=True)
    for number, plate in enumerate(plates, 1):
        save(folder / f"{number:04}.png", plate)
    return folder


def job(folder, plates, portrait=None, mode="face-replace", model="mesh", checkpoint=None, **settings):
    face = Face(portrait or assets.fetch(assets.SAMPLE_PORTRAIT), settings)
    return Job(footage(folder / "plates", plates), folder / "out", (face,), model, checkpoint, mode, "cpu")


def shoot(*arguments, **settings):
    return Shot(job(*arguments, **settings))


def frames_of(shot):
    return list(shot.render(shot.frames))


def statuses(shot):
    return [shot.status(number)[0] for number in shot.frames]


def matte(frame, name="mask"):
    whole = np.zeros(frame.composite.shape[:2], np.uint8)
    whole[frame.box] = frame.mattes[name]
    return whole


def centre(frame):
    """Of the mask, as x and y."""
    moments = cv2.moments(matte(frame))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def change(one, other):
    return cv2.absdiff(one, other).max(2)
