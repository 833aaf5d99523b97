"""What the add-on can ask of the worker. Arguments and results are plain data.

Each command imports what it needs, so that the worker starts quickly and `doctor` runs without it.
"""

import hashlib
import shutil
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.catalogue import CATALOGUE
from ..core.files import retried
from ..core.folders import BLENDS
from ..core.progress import Progress
from ..core.spec.job_data import job_from_data, job_to_data
from ..core.spec.ranges import to_pairs
from ..jobs import history
from ..system import assets, store

if TYPE_CHECKING:
    from ..render.faces import FaceChoice
    from ..render.shot import Shot


class Commands:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._previewed: Shot | None = None

    def home(self) -> str:
        return str(assets.home())

    def doctor(self) -> dict[str, str]:
        from ..cli.doctor import report

        return report()

    def download(self, name: str) -> None:
        from ..models.checkpoints.fetching import download

        download(next(entry for entry in CATALOGUE if entry.name == name), self._progress)

    def accept_downloads(self) -> None:
        for path in store.unverified():
            store.accept(path)

    def models(self) -> tuple[bool, bool, list[str]]:
        """Whether FOMM is lacking, whether the speech model is, and the downloads that await acceptance."""
        return (
            not store.installed("fomm"),
            not store.speech_models(),
            [path.name for path in store.unverified()],
        )

    def probe(self, path: str, indices: list[int] | None = None) -> dict[str, Any]:
        from ..media.direct import probe

        return probe(Path(path), indices or [])

    def render(self, job: dict, shown: str = "") -> dict[str, Any]:
        from ..jobs.run import run

        self._previewed = None
        summary = run(job_from_data(job, Path()), self._progress, shown)
        return {name: getattr(summary, name) for name in ("rendered", "size", "painted", "notes")} | {
            "version": "/".join(summary.folder.relative_to(job["output"]).parts),
            "suffix": summary.first.suffix,
            "exposed": [(each.number, each.replaced, to_pairs(each.exposed)) for each in summary.people],
            "blurred": [pair for each in summary.people for pair in to_pairs(each.blurred)],
        }

    def copy_output(self, source: str, target: str) -> None:
        def copy(file: str, twin: str) -> object:
            self._progress("Copying the shot's frames", 0, 0)
            return shutil.copy2(file, twin)

        partial = Path(target).with_name(f".{Path(target).name}.partial")
        ignore = shutil.ignore_patterns(Path(BLENDS).name, "strips")
        shutil.copytree(source, partial, ignore=ignore, copy_function=copy, dirs_exist_ok=True)
        retried(partial.rename, target)

    def clean(self, outputs: list[str], keep: list[str], everything: bool, only_measure: bool) -> dict:
        from ..output.cleaning import clean

        self._previewed = None
        return vars(clean(map(Path, outputs), {*map(Path, keep)}, False, everything, only_measure))

    def history(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(record, name) for name in ("number", "state", "summary", "error")}
            | {"name": record.job.output.name, "output": str(record.job.output)}
            | ({"first": record.result.first, "last": record.result.last} if record.result else {})
            for record in history.records()
        ]

    def resume(self, number: int) -> str:
        job = history.record(number).job
        self.render(job_to_data(job))
        return f"Finished {job.output}"

    def export(self, number: int, video: str, sound: str | None, overwrite: bool) -> str:
        """`sound` is a file to use in place of the footage's own."""
        from ..jobs.export import export_job
        from ..media.video.mp4 import Sound

        replacement = Sound(Path(sound), Fraction(0)) if sound else None
        export_job(number, Path(video), overwrite, self._progress, replacement)
        return f"Exported {video}"

    def preview(self, job: dict, frame: int, overlay: str, stem: str) -> dict[str, Any]:
        from ..render.overlays import write_preview

        shot = self._shot(job)
        return {
            "path": str(write_preview(shot, frame, overlay, Path(stem))),
            "size": shot.renderer.size,
            "notes": shot.renderer.notes,
        }

    def performed(self, job: dict, face: int, frames: list[int]) -> list[dict[str, float]]:
        """One face's performance on each frame, as values of the controls."""
        performer, rows = self._shot(job).renderer.layers[face].performer, []
        for done, frame in enumerate(frames, 1):
            rows.append({name: float(value) for name, value in performer.performed(frame).items()})
            self._progress("Reading the performance", done, len(frames))
        return rows

    def _shot(self, job: dict) -> Shot:
        from ..render.shot import Shot

        if self._previewed:
            self._previewed.update(job_from_data(job, Path()))
        else:
            self._previewed = Shot(job_from_data(job, Path()), self._progress)
        return self._previewed

    def shot_faces(self, job: dict, folder: str) -> list[tuple[int, str, int]]:
        from ..render.faces import shot_faces

        return _with_thumbnails(shot_faces(job_from_data(job, Path()), self._progress), Path(folder))

    def portrait_faces(self, path: str, folder: str) -> list[tuple[int, str, int]]:
        from ..render.faces import portrait_faces

        return _with_thumbnails(portrait_faces(Path(path)), Path(folder))

    def portrait_angles(self, path: str, face: int) -> tuple[dict[str, bool], list[str]]:
        from ..render.faces import portrait_angles

        return portrait_angles(Path(path), face)

    def keep_still(self, path: str, frame: int, folder: str) -> str:
        from ..media.opening import open_footage

        (image,) = open_footage(Path(path)).read(range(frame, frame + 1))
        return _keep(image, Path(folder))


def _with_thumbnails(choices: list[FaceChoice], folder: Path) -> list[tuple[int, str, int]]:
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
