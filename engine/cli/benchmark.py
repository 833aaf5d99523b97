"""`facecast doctor --benchmark`"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..core.errors import FacecastError
from ..core.spec.job import Face, Job
from ..core.spec.models import MODELS
from ..render import trial
from ..render.shot import Shot
from ..system import assets, store, verdicts
from ..system.device import pick_device
from ..tracking.portrait import Portrait


def measure(models: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A line for each model and device. With no `models`, it takes all that have weights."""
    verdicts.forget()
    portrait = Portrait.read(assets.fetch(assets.SAMPLE_PORTRAIT))
    open_shot, gpu = partial(Shot, trusting=True), pick_device("auto").type
    for model in models or [name for name in MODELS if name != "fomm" or store.installed(name)]:
        with trial.staged(Job(Path(), Path(), (Face(portrait.path),), model), portrait) as job:
            plain = trial.attempt(replace(job, device="cpu"), open_shot)
            if not plain.pixels[..., 3].any(axis=(1, 2)).all():
                raise FacecastError("a trial render has no face in it: install Facecast again")
            yield model, f"cpu: {1000 * plain.seconds:.0f} ms a frame"
            if gpu == "cpu":
                continue
            try:
                fast = trial.attempt(replace(job, device=gpu), open_shot)
            except verdicts.FAILURES as error:
                yield model, f"{gpu}: fails, and will not be used ({verdicts.first_line(error)})"
                continue
        verdict = "agrees" if (off := fast.differs_by(plain)) <= trial.TOLERANCE else "will not be used"
        yield (
            model,
            f"{gpu}: {1000 * fast.seconds:.0f} ms a frame, {off:.2f} levels from the CPU's; {verdict}",
        )
    for reason in verdicts.reasons():
        yield "Note", reason
