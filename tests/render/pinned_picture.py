"""A coarse measure of what each model and mode renders, to pin the picture to its revision."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from checkpoints import tiny_fomm
from facecast.compositing import chain
from facecast.core.spec.job import Face
from facecast.render.shot import Shot
from facecast.render.signature import shipped_weights
from facecast.tracking import scan
from stage import SMILING, clip_frames, frames_of, job, matte

PINS = Path(__file__).with_name("pinned_picture.npz")
BLOCKS = 16
TOLERANCE = 0.1
"""In levels, for a block's mean. Rounding without AVX-512 moves one by 0.006."""
DIRECTED = {"blink": 0.6, "gaze_x": 0.5, "brows": 0.5, "jaw": 0.4}
CASES = {
    "face-replace": ("face-replace", "mesh", {}),
    "motion-transfer, directed": ("motion-transfer", "mesh", DIRECTED),
    "animate, directed": ("animate", "mesh", DIRECTED | {"yaw": 10.0}),
    "retouch": ("retouch", "mesh", DIRECTED),
    "ria-net": ("face-replace", "ria-net", {}),
    "fomm": ("face-replace", "fomm", {}),
}


def measured(case):
    """The revisions, and block means around the face of the last frame's colours, fine detail and mask."""
    mode, model, settings = CASES[case]
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = tiny_fomm(Path(scratch)) if model == "fomm" else None
        work = job(Path(scratch), clip_frames(SMILING, 3), None, mode, model, checkpoint, **settings)
        shot = Shot(replace(work, faces=(Face(None, settings),)) if mode == "retouch" else work)
        frame = frames_of(shot)[-1]
    weights = shot.inputs.model.sha256 if model == "ria-net" else None
    revisions = (
        scan.REVISION,
        chain.REVISION,
        shipped_weights(),
        getattr(shot.inputs.model, "revision", 0),
        weights,
    )
    picture = frame.composite.astype(np.float32)
    detail = np.abs(picture - cv2.blur(picture, (3, 3))).sum(2)
    around = np.s_[40:220, 140:320] if mode == "animate" else np.s_[40:320, 40:320]
    planes = (*cv2.split(picture), detail, matte(frame).astype(np.float32))
    means = [cv2.resize(plane[around], (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA) for plane in planes]
    return repr(revisions), np.array(means)


def pinned():
    with np.load(PINS) as stored:
        return {case: (str(stored[f"{case} revisions"]), stored[case]) for case in CASES if case in stored}


def pin():
    """Store the cases that are new, or whose revision has been raised. The others keep their pins."""
    before, arrays = pinned() if PINS.exists() else {}, {}
    for case in CASES:
        revisions, means = measured(case)
        is_same = case in before and before[case][0] == revisions
        arrays |= {f"{case} revisions": revisions, case: before[case][1] if is_same else means}
    np.savez_compressed(PINS, **arrays)
