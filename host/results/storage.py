"""The folders that a .blend's shots keep their frames in, and clearing out what no .blend shows."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...engine.core import folders
from ...engine.core.errors import FacecastError
from .. import compat
from ..process import runtime
from ..process.tasks import Status, Steps
from ..strips import links, shots
from ..strips.shots import Handle
from . import rendered

DEFAULT_OUTPUT = "//facecast/"

unused: folders.Cleaned | None = None
"""As last measured."""
_last_at: dict[str, Path] = {}
"""Each shot's folder. An undo past a Save As leaves the strips with relative paths that lead nowhere."""


def forget() -> None:
    global unused
    unused = None
    _last_at.clear()


def folder(handle: Handle) -> Steps[Path]:
    """Where the shot's frames go. An unsaved file has no folder of its own, so they go in the engine's."""
    output = handle.get().facecast.output or DEFAULT_OUTPUT
    if output.startswith("//") and not bpy.data.filepath:
        path = Path((yield from runtime.request("home")), "unsaved", handle.shot).resolve()
    else:
        path = shots.absolute(output) / handle.shot
    # After Save As to another folder, or a change of Output, what is already made comes along.
    composites = links.results_of(handle.get(), links.COMPOSITE)
    places = [*map(rendered.shot_folder, composites), _last_at.get(handle.shot, path)] if composites else []
    earlier = [place for place in places if place.name == path.name and place.is_dir()]
    if earlier and not path.exists():
        yield Status("Copying the shot's frames")
        yield from runtime.request("copy_output", source=str(earlier[0]), target=str(path))
    (path / folders.WORKING).mkdir(parents=True, exist_ok=True)
    (path / folders.BLENDS).touch()
    if bpy.data.filepath and Path(bpy.data.filepath).resolve() not in folders.blends(path):
        _enrol(path, Path(bpy.data.filepath).resolve(), [])
    _last_at[handle.shot] = path
    return path


def enrol_file(blend: str) -> None:
    """Tell each folder which of its versions this file shows, so that a Clean Up from another spares them."""
    composites = (strip for strip in _strips(bpy.data) if strip.facecast.link.role == links.COMPOSITE)
    path, shown = Path(blend).resolve(), set(_shown(bpy.data, shots.absolute("//")))
    for output in {*map(rendered.shot_folder, composites)} if blend else ():
        with suppress(OSError):  # Nothing can be deleted from a folder that cannot be written to, either.
            before = folders.blends(output).get(path)
            if before and not path.exists():  # The file that had this name lives on under another.
                former = path.with_stem(f"{path.stem} before {time.strftime('%Y-%m-%d %H.%M.%S')}")
                _enrol(output, former, before)
            if before != (versions := [version for version in folders.versions(output) if version in shown]):
                _enrol(output, path, versions)


def clean_up(everything: bool = False, only_measure: bool = False) -> Steps[folders.Cleaned]:
    """Delete the versions and the shots' folders that neither this file nor any saved .blend shows."""
    global unused
    if not bpy.data.filepath:
        raise FacecastError("The file has no folder of its own yet: save it first")
    here = Path(bpy.data.filepath).resolve().parent
    parents = {shots.absolute(strip.facecast.output or DEFAULT_OUTPUT) for strip in _strips(bpy.data)}
    outputs = [
        path
        for parent in sorted(filter(Path.is_dir, parents | {shots.absolute(DEFAULT_OUTPUT)}))
        for path in sorted(parent.iterdir())
        # Any project may own a folder that lies elsewhere and names none of them.
        if folders.is_pinned(path)
        and (here in path.parents or here in {each.parent for each in folders.blends(path)})
    ]
    keep = set(_shown(bpy.data, here))
    blends = {*here.glob("*.blend"), *(blend for output in outputs for blend in folders.blends(output))}
    for blend in sorted(filter(Path.is_file, blends)) if outputs else ():
        yield Status(f"Reading {blend.name}")
        keep.update(_shown_by(blend))
    # A shot that has no result yet keeps its analysis, and so its people's numbers.
    sources = (strip for scene in bpy.data.scenes for strip in shots.shots_in(scene))
    begun = {strip.facecast.link.shot for strip in sources if not links.results_of(strip, links.COMPOSITE)}
    keep.update(output for output in outputs if output.name in begun)
    paths = {"outputs": [*map(str, outputs)], "keep": [*map(str, keep)]}
    reply = yield from runtime.request("clean", **paths, everything=everything, only_measure=only_measure)
    found = folders.Cleaned(**reply)
    unused = found if only_measure else folders.Cleaned(spared=found.spared)
    return found


def measure() -> Steps[None]:
    yield from clean_up(only_measure=True)


def keep_paths_good(blend: str) -> None:
    """Blender remaps its own relative paths for a Save As into another folder, but not an extension's."""
    if not (blend and bpy.data.filepath) or Path(blend).parent == Path(bpy.data.filepath).parent:
        return
    for settings in (strip.facecast for strip in _strips(bpy.data) if strip.id_data.is_editable):
        faces = [(face, "portrait") for face in (settings, *settings.more_faces)]
        for owner, name in (*faces, (settings, "checkpoint"), (settings, "holdout")):
            path = getattr(owner, name)
            is_left_behind = (
                path.startswith("//")
                and not Path(bpy.path.abspath(path, start=str(Path(blend).parent))).exists()
            )
            if is_left_behind and shots.absolute(path).exists():
                setattr(owner, name, str(shots.absolute(path)))


def _enrol(output: Path, blend: Path, versions: list[Path]) -> None:
    """The paths are relative, so that they hold when the project's folder moves."""
    name = os.path.relpath(blend, output) if blend.drive == output.drive else blend
    with (output / folders.BLENDS).open("a", encoding="utf-8", errors="surrogateescape") as file:
        print(f"{name}\t", *(version.relative_to(output) for version in versions), file=file)


def _strips(data: Any) -> Iterable[compat.Strip]:
    return (strip for scene in data.scenes for strip in compat.all_strips(scene))


def _shown(data: Any, base: Path) -> Iterator[Path]:
    """The versions that any strip or image takes frames from, be it ours or the editor's own."""
    directories = [strip.directory for strip in _strips(data) if strip.type == "IMAGE"]
    files = [block.filepath for block in (*data.images, *data.movieclips)]
    yield from (Path(bpy.path.abspath(path, start=str(base))).resolve().parent for path in directories)
    yield from (Path(bpy.path.abspath(path, start=str(base))).resolve().parent.parent for path in files)


def _shown_by(blend: Path) -> list[Path]:
    try:
        data: Any
        with bpy.data.temp_data(filepath=str(blend.with_name("." + blend.name))) as data:
            with data.libraries.load(str(blend)) as (stored, wanted):
                wanted.scenes, wanted.images, wanted.movieclips = (
                    stored.scenes,
                    stored.images,
                    stored.movieclips,
                )
            return list(_shown(data, blend.parent))
    except (OSError, RuntimeError) as error:
        raise FacecastError(
            f"{blend} cannot be read, so nothing that it may show was deleted: repair it or move it away"
        ) from error
