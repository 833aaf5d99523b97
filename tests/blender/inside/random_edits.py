"""Thirty seeded edits of a rendered sequence."""

import hashlib
import random
from pathlib import Path

import bpy
from cutting import assert_in_step, cut, duplicate, results, settle, slip, sources, state
from studio import (
    changed,
    effect,
    move,
    scene,
    select,
    sequencer,
    shows_the_source,
    split,
    strips,
    timeline,
    timing,
    trim,
)


class Editor:
    """Makes random edits. Each method is one, and returns False if there is nothing to do it to."""

    FRAMES = range(1, 61)

    def __init__(self, seed):
        self.chance, self.saved, self.steps = random.Random(seed), {}, 0

    def source(self):
        return self.chance.choice(sources())

    def trim(self):
        source = self.source()
        time, by = timing(source), self.chance.choice((-4, -2, -1, 1, 2, 4))
        left, right = (
            (time.left + by, time.right) if self.chance.random() < 0.5 else (time.left, time.right + by)
        )
        if (
            not max(time.origin, 1)
            <= left
            < right - 1
            <= min(time.origin + time.length, self.FRAMES.stop) - 1
        ):
            return False
        return trim(source, left, right)

    def slip(self):
        source = self.source()
        time, by = timing(source), self.chance.choice((-5, -2, 2, 5))
        return (
            time.origin + by <= time.left
            and time.right <= time.origin + by + time.length
            and slip(source, by)
        )

    def split(self):
        source = self.source()
        shown = timing(source).shown
        return len(shown) > 3 and split(self.chance.choice(shown[2:-1]), source)

    def move(self):
        source = self.source()
        return move(source, timing(source).origin + self._place_for(source) - timing(source).left)

    def duplicate(self):
        source = self.source()
        return duplicate(source, self._place_for(source))

    def fade(self):
        source = self.source()
        select(self.chance.choice([source, *results(source, "composite")]))
        with sequencer():
            bpy.ops.sequencer.fades_add(type=self.chance.choice(("IN", "OUT")), duration_seconds=0.1)

    def dissolve(self):
        index = self.chance.randrange(len(sources()) - 1)
        one, other = sources()[index : index + 2]
        if timing(one).right >= timing(other).right or timing(one).right == timing(other).left:
            return False
        return effect("CROSS", 60 + self.steps, range(1, 2), one, other)

    def undo(self):
        if not self.steps:
            return False
        self.steps -= 2
        return bpy.ops.ed.undo()

    def save_as(self):
        here = Path(bpy.data.filepath).parent
        path = self.chance.choice((here, here / "elsewhere")) / f"{len(self.saved)}.blend"
        path.parent.mkdir(exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
        files = {
            Path(bpy.path.abspath(each.directory), element.filename)
            for each in strips()
            if each.type == "IMAGE"
            for element in each.elements
        }
        self.saved[path] = timeline(self.FRAMES), {file: fingerprint(file) for file in files}
        # The editor goes on under yet another name.
        bpy.ops.wm.save_as_mainfile(filepath=str(path.with_name("edit.blend")))

    def _place_for(self, source):
        return self.chance.randrange(1, self.FRAMES.stop - len(timing(source).shown))


def fingerprint(file):
    return hashlib.sha256(file.read_bytes()).digest()


def check_30_random_edits():
    scene().render.resolution_percentage = 25
    cut(6, 15, at=1), cut(21, 30, at=14, name="second"), cut(33, 42, at=28, name="third")
    bpy.ops.facecast.render_all()
    project, editor = (Path(bpy.data.filepath).parent, Editor(seed=12))
    kinds = ["trim", "slip", "split", "move", "duplicate", "fade", "dissolve", "undo", "save_as"]
    edits = kinds * 3 + editor.chance.sample(kinds, 3)
    editor.chance.shuffle(edits)
    bpy.ops.ed.undo_push()

    def made():
        """How often each of a shot's frames has been rendered. Links to one file count once."""
        found = {}
        for file in project.glob("**/composite/*"):
            shot = file.parts[file.parts.index("facecast", len(project.parts)) + 1]
            found.setdefault((shot, file.name), set()).add(file.stat().st_ino)
        return found

    for count, kind in enumerate(edits):
        if not any(getattr(editor, kind)() is not False for _ in range(50)):
            assert kind == "undo" and editor.trim() is not False, f"Edit {count}: found nothing to {kind}"
        if kind != "undo":
            bpy.ops.ed.undo_push()
        editor.steps = max(editor.steps + 1, 0)
        settle()
        assert not (leaks := shows_the_source(editor.FRAMES)), f"Edit {count}, {kind}: {leaks}"
        if count % 3 != 1:  # The others pile up unrendered.
            bpy.ops.facecast.render_all()
            for source in sources():
                assert state(source) == "up to date", f"Edit {count}, {kind}"
                assert_in_step(source)
            assert all(len(files) == 1 for files in made().values()), f"Edit {count}, {kind}"
        for _, files in editor.saved.values():
            assert {file: fingerprint(file) for file in files} == files, f"Edit {count}, {kind}"
    assert shows_the_source(editor.FRAMES) == [] and len(made()) > 30
    for path, (shown, _) in editor.saved.items():
        bpy.ops.wm.open_mainfile(filepath=str(path))
        assert not changed(timeline(editor.FRAMES), shown).any(), path.name
