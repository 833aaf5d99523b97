"""Tiny networks and clips for the trainer's tests."""

import csv

import cv2
import numpy as np
import yaml
from PIL import Image

SMALL = {"width": 4, "max_width": 8, "levels": 2}
GENERATOR = {
    "size": 32,
    "encoder": SMALL,
    "residual_blocks": 1,
    "kernel": 3,
    "motion": {"stride": 2, "kernel": 3, "hourglass": SMALL},
}
ESTIMATOR = {
    "backbone_width": 4,
    "backbone_depth": 1,
    "token_width": 16,
    "heads": 2,
    "layers": 2,
    "window": 2,
}
TINY = {
    "device": "cpu",
    "steps": 3,
    "batch": 2,
    "losses": {"perceptual": 0},
    "ria_net": {"estimator": ESTIMATOR, "generator": GENERATOR, "background": SMALL},
    "fomm": {"detector": {"hourglass": SMALL, "stride": 2}, "generator": GENERATOR},
}


def write_frames(folder, frames):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(folder / f"{number:07}.png")
    return folder


def sliding_disc(count=6, size=64):
    return [
        cv2.circle(np.full((size, size, 3), 40, np.uint8), (20 + 4 * n, 32), 10, (250, 180, 60), -1)
        for n in range(count)
    ]


def sliding_face(portrait, count=6):
    """The sample portrait's head, moving three pixels a frame."""
    image = np.array(Image.open(portrait).convert("RGB"))
    return [image[:256, 90 + 3 * n : 346 + 3 * n].copy() for n in range(count)]


def write_config(folder, name="run", **settings):
    path = folder / f"{name}.yaml"
    path.write_text(
        yaml.safe_dump(
            TINY | {"output": name} | {k: str(v) if hasattr(v, "parent") else v for k, v in settings.items()}
        )
    )
    return path


def losses_of(output):
    with (output / "losses.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]
