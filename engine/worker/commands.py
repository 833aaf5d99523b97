"""What the add-on can ask of the worker. Arguments and results are plain data.

Each command imports what it needs, because `install` runs where nothing is installed yet.
"""

import hashlib
import shutil
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..install import assets, installer
from ..jobs import history
from ..progress import Progress
from ..spec.job_data import job_from_data, job_to_data

if TYPE_CHECKING:
    from ..render.faces import FaceChoice
    from ..render.shot import Shot


class Commands:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._previewed: Shot | None = None

    def install(self, environment: str) -> None:
        installer.install(Path(environment), self._progress)

    def remove(self, environment: str) -> None:
        self._progress("Removing", 0, 0)
        with suppress(FileNotFoundError):
            shutil.rmtree(environment)

    def home(self) -> str:
        return str(assets.home())

    def doctor(self) -> dict[str, str]:
        from ..cli.doctor import report

        return report()

    def download(self, name: str) -> None:
        from ..models.checkpoints import store
        from ..models.checkpoints.catalogue import CATALOGUE

        store.download(next(entry for entry in CATALOGUE if entry.name == name), self._progress)

    def is_installed(self, model: str) -> bool:
        from ..models.checkpoints import store

        return bool(store.installed(model))

    def probe(self, path: str, indices: list[int] | None = None) -> dict[str, Any]:
        from ..media.direct import probe

        return probe(Path(path), indices or [])

    def render(self, job: dict) -> dict[str, Any]:
        from ..jobs.run import run

        self._previewed = None
        summary = run(job_from_data(job, Path()), self._progress)
        return {name: getattr(summary, name) for name in ("rendered", "size", "suffix", "alpha", "lost")}

    def history(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(record, name) for name in ("number", "state", "summary", "error")}
            | {"name": record.job.output.name, "output": str(record.job.output)}
            for record in history.records()
        ]

    def resume(self, number: int) -> str:
        job = history.record(number).job
        self.render(job_to_data(job))
        return f"Finished {job.output}"

    def export(self, number: int, video: str, sound: str | None) -> str:
        """`sound` is a file to use in place of the footage's own."""
        from ..jobs.export import export
        from ..media.video.mp4 import Sound

        replacement = Sound(Path(sound), Fraction(0)) if sound else None
        export(history.record(number).job, Path(video), self._progress, replacement)
        return f"Exported {video}"

    def preview(self, job: dict, frame: int, overlay: str, stem: str) -> dict[str, Any]:
        from ..render.overlays import write_preview
        from ..render.shot import Shot

        if self._previewed:
            self._previewed.update(job_from_data(job, Path()))
        else:
            self._previewed = Shot(job_from_data(job, Path()), self._progress)
        path = write_preview(self._previewed, frame, overlay, Path(stem))
        return {"path": str(path), "size": self._previewed.size}

    def shot_faces(self, job: dict, folder: str) -> list[tuple[int, str, int]]:
        from ..render.faces import shot_faces

        return _with_thumbnails(shot_faces(job_from_data(job, Path()), self._progress), Path(folder))

    def portrait_faces(self, path: str, folder: str) -> list[tuple[int, str, int]]:
        from ..render.faces import portrait_faces

        return _with_thumbnails(portrait_faces(Path(path)), Path(folder))

    def keep_still(self, path: str, frame: int, folder: str) -> str:
        from ..media.opening import open_footage

        (image,) = open_footage(Path(path)).read(range(frame, frame + 1))
        return _keep(image, Path(folder))


def _with_thumbnails(choices: "list[FaceChoice]", folder: Path) -> list[tuple[int, str, int]]:
    return [(choice.number, _keep(choice.thumbnail, folder), choice.frames) for choice in choices]


def _keep(image: Any, folder: Path) -> str:
    """Save a PNG under a name made from its pixels, so that it never replaces another picture."""
    import numpy as np

    from ..media.colour import to_integers
    from ..media.pictures import png

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{hashlib.sha256(image.tobytes()).hexdigest()[:12]}.png"
    png.write(path, to_integers(image, np.uint16) if image.dtype.kind == "f" else image, stamp="still")
    return str(path)
