"""Make the README's before, after and mask picture from the sample media.

python tools/readme_picture.py
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from facecast.core.spec.job import Face, Job
from facecast.media.pictures.stills import read_still
from facecast.render.shot import Shot
from facecast.system import assets

FRAMES = (160, 313)
AROUND_THE_ACTOR = np.s_[:, 280:620]
AROUND_THE_ASTRONAUT = np.s_[10:226, 122:326]

if __name__ == "__main__":
    portrait, rows = assets.fetch(assets.SAMPLE_PORTRAIT), []
    with tempfile.TemporaryDirectory() as output:
        shot = Shot(Job(assets.fetch(assets.SAMPLE_CLIP), Path(output), (Face(portrait),)))
        for frame in shot.render(FRAMES):
            (plate,) = shot.inputs.footage.read(range(frame.number, frame.number + 1))
            mask = np.zeros_like(plate)
            mask[frame.box] = frame.mattes["mask"][..., None]
            panels = [picture[AROUND_THE_ACTOR] for picture in (plate, frame.composite, mask)]
            face = cv2.resize(
                read_still(portrait)[AROUND_THE_ASTRONAUT],
                panels[0].shape[1::-1],
                interpolation=cv2.INTER_CUBIC,
            )
            rows.append(np.hstack([face, *panels]))
    target = Path(__file__).parents[1] / "docs" / "images" / "before-after.png"
    cv2.imwrite(str(target), np.vstack(rows)[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 9])
