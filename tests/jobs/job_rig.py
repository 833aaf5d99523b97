"""A small real shot, and the means to look at what a job leaves."""

from dataclasses import replace

import numpy as np
from facecast.cli import main
from facecast.core.spec.job import Face, Job
from facecast.media.opening import open_footage
from facecast.system import assets
from footage_kit import encode
from PIL import Image, ImageOps

COUNT = 12
SEQUENCES = ("composite", "mask", "hull", "occlusion")


def plates(count=COUNT):
    """The sample actor at 320 x 180."""
    return np.stack(list(open_footage(assets.fetch(assets.SAMPLE_CLIP)).read(range(1, count + 1), 320)))


def small_job(folder, count=COUNT):
    Image.open(assets.fetch(assets.SAMPLE_PORTRAIT)).crop((100, 0, 356, 256)).save(folder / "portrait.png")
    clip = encode(folder / "clip.mp4", plates(count), "-pix_fmt", "yuv420p", "-g", "5", "-crf", "12")
    return Job(clip, folder / "out", (Face(folder / "portrait.png"),), device="cpu")


def with_settings(job, **settings):
    return replace(job, faces=(Face(job.faces[0].portrait, settings),))


def facecast(*arguments):
    return main([str(argument) for argument in arguments])


def contents(output):
    """Every file of the result, hidden ones too, but for the engine's working files and other versions."""
    files = {path.relative_to(output): path for path in output.rglob("*") if path.is_file()}
    result = (name for name in files if not {".facecast", "versions"} & {*name.parts})
    return {name.as_posix(): files[name].read_bytes() for name in result}


def picture(output, sequence, number):
    return np.asarray(Image.open(output / sequence / f"{number:06}.png")).astype(int)


def paint(file):
    """In place, as most paint programs save."""
    ImageOps.invert(Image.open(file)).save(file)
    return file.read_bytes()


def stop_at(frames):
    """A `Progress` that cancels once so many frames are written."""

    def progress(stage, done, total):
        if stage == "Rendering" and done >= frames:
            raise KeyboardInterrupt

    return progress
