"""What is not the actor's face stays, down to fine edges, and their shadows fall on the new one."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from facecast.face.topology import BROWS, EYES, LIPS
from facecast.imaging.raster import fill_outline
from facecast.media.opening import open_footage
from facecast.render.shot import Shot
from facecast.tracking.detectors.faces import find_faces
from stage import SMILING, change, clip_frames, frames_of, job, matte, shoot


def kept_share(folder, plate, drawn, colour):
    """How much of its contrast something that is drawn on the actor keeps on the new face."""
    worn = (plate + drawn[..., None] / 255 * np.subtract(colour, plate)).astype(np.uint8)
    bare, frame = (frames_of(shoot(folder, [each], shape=0.0))[0] for each in (plate, worn))
    on_face = (drawn > 200) & (matte(frame, "hull") > 127)
    assert on_face.sum() > 150
    assert (matte(frame)[matte(frame, "hull") > 240] > 200).mean() > 0.7
    return change(frame.composite, bare.composite)[on_face].mean() / change(worn, plate)[on_face].mean()


def test_wire_rims_keep_most_of_their_contrast(tmp_path):
    (plate,), rims = clip_frames(SMILING, 1), np.zeros((360, 360), np.uint8)
    left, right = find_faces(plate)[0][EYES, :2].mean(1).round().astype(int) + np.array([0, 6])
    for centre in (left, right):
        cv2.ellipse(rims, centre.tolist(), (33, 25), 0, 0, 360, 255, 1, cv2.LINE_AA)
    cv2.line(rims, (left[0] + 31, left[1] - 8), (right[0] - 31, right[1] - 8), 255, 1, cv2.LINE_AA)
    assert kept_share(tmp_path, plate, rims, (70, 60, 50)) > 0.5


def test_a_fringes_tips_keep_most_of_their_contrast(tmp_path):
    (plate,), hair = clip_frames(SMILING, 1), np.zeros((360, 360), np.uint8)
    (x, top), brow = find_faces(plate)[0][10, :2].astype(int), int(find_faces(plate)[0][9, 1])
    for root in range(x - 48, x + 49, 12):
        cv2.fillPoly(
            hair,
            [np.array([(root - 5, top - 25), (root + 5, top - 25), (root + 3, brow - 12)])],
            255,
            cv2.LINE_AA,
        )
    assert kept_share(tmp_path, plate, hair, (45, 35, 30)) > 0.5


def test_fingers_beside_the_mouth_leave_no_second_lip(tmp_path, sample_clip):
    shot = Shot(replace(job(tmp_path, []), driving=sample_clip, span=range(195, 245)))
    (frame,), actors = shot.render([200]), shot.renderer.layers[0].landmarks(200)
    lips = fill_outline(actors[LIPS], *frame.composite.shape[:2]) > 0.5
    lips[:, : int(actors[314, 0])] = False  # The fingers are on that side.
    assert (matte(frame)[lips] > 200).mean() > 0.95


def test_the_shadows_of_blinds_fall_on_the_new_face(tmp_path, media):
    plates = list(open_footage(media / "clips" / "mead_1080p_happy.mp4").read(range(1, 6)))
    rows, columns = np.indices(plates[0].shape[:2])
    blinds = 0.65 + 0.35 * np.clip(4 * np.sin((rows + 0.3 * columns) / 7), -1, 1)
    shaded, plain = (
        next(shoot(tmp_path / name, [(plate * light).astype(np.uint8) for plate in plates]).render([3]))
        for name, light in (("shaded", blinds[..., None]), ("plain", 1))
    )
    face = matte(plain, "hull") > 240
    assert (matte(shaded)[face] > 200).mean() > 0.9
    ratio = np.log((shaded.composite.mean(2) + 5) / (plain.composite.mean(2) + 5))
    assert np.corrcoef(ratio[face], np.log(blinds[face]))[0, 1] > 0.8


@pytest.mark.parametrize("portrait", ["cc0_man_outdoor.png", "nasa_curbeam.jpg"])
def test_colour_correction_leaves_dark_brows_no_bluer_than_the_skin(tmp_path, media, portrait):
    plates = list(open_footage(media / "clips" / "mead_1080p_happy.mp4").read(range(1, 2), 960))
    (frame,) = frames_of(shoot(tmp_path, plates, media / "portraits" / portrait, "motion-transfer"))
    landmarks = find_faces(frame.composite)[0]
    brows = frame.composite[sum(fill_outline(landmarks[brow, :2], 540, 960) for brow in BROWS) > 0.5].astype(
        int
    )
    red, _, blue = brows[brows.sum(1) <= np.percentile(brows.sum(1), 25)].mean(0)
    assert red >= blue
