"""Seeded edits of rendered shots, against the same edits of the footage itself.

The shots are rendered at an opacity of 0, so the right frame of a result has the very pixels of the footage.
"""

import hashlib
import random
from pathlib import Path

import bpy
from cutting import SPEED, TAKE, cut, sources, state
from studio import (
    CLIPS,
    PACKAGE,
    addon,
    changed,
    effect,
    exported,
    key,
    meta_around,
    new_file,
    scene,
    sequencer,
    shows_the_source,
    strips,
    with_portrait,
)

FRAMES = range(1, 49)
KINDS = (
    *("trim", "slip", "split", "move", "duplicate", "fade", "shrink", "dissolve", "speed", "multicam"),
    *("group", "ungroup", "key_mute", "copy_modifiers", "undo", "save_as"),
)


def time(each):
    return addon("host.compat").timing(each)


def select(*chosen):
    for each in strips():
        each.select = each in chosen
    scene().sequence_editor.active_strip = chosen[0]


def operate(name, *chosen, **options):
    select(*chosen)
    with sequencer():
        getattr(bpy.ops.sequencer, name)(**options)


class Editor:
    """Makes random edits, with nothing of Facecast's. Each returns False if there is nothing to do it to."""

    def __init__(self, seed):
        self.chance, self.saved, self.steps = random.Random(seed), {}, 0
        self.kinds = self.chance.sample(KINDS, len(KINDS)) + self.chance.sample(KINDS, 8)
        bpy.ops.ed.undo_push()

    def edits(self):
        """Makes one edit for each name that it yields."""
        for kind in self.kinds:
            if not any(getattr(self, kind)() is not False for _ in range(50)):
                continue
            if kind != "undo":
                bpy.ops.ed.undo_push()
                self.steps += 1
            yield kind

    def clips(self, alone=False):
        """`alone` leaves out those that an effect takes."""
        taken = [getattr(each, name, None) for each in strips() for name in ("input_1", "input_2") if alone]
        clips = (each for each in strips() if each.type in ("MOVIE", "META") and each not in taken)
        return sorted(clips, key=lambda each: (time(each).left, each.channel))

    def clip(self, alone=False):
        return self.chance.choice(self.clips(alone))

    def trim(self):
        at, by = time(clip := self.clip()), self.chance.choice((-4, -2, -1, 1, 2, 4))
        left, right = (at.left + by, at.right) if self.chance.random() < 0.5 else (at.left, at.right + by)
        fits = max(at.origin, 1) <= left < right - 1 < min(at.origin + at.length, FRAMES.stop)
        return fits and addon("host.compat").trim(clip, range(left, right))

    def slip(self):
        at, by = time(clip := self.clip()), self.chance.choice((-5, -2, 2, 5))
        fits = at.origin + by <= at.left and at.right <= at.origin + by + at.length
        return fits and operate("slip", clip, offset=by)

    def split(self):
        shown = time(clip := self.clip(alone=True)).shown
        return len(shown) > 3 and operate("split", clip, frame=self.chance.choice(shown[2:-1]), side="BOTH")

    def move(self, clip=None):
        at = time(clip := clip or self.clip(alone=True))
        left = self.chance.randrange(1, FRAMES.stop - len(at.shown))
        addon("host.compat").move(clip, at.origin + left - at.left)

    def duplicate(self):
        operate("duplicate", self.clip(alone=True))
        (twin,) = (each for each in strips() if each.select)
        twin.channel = 20 + self.steps
        self.move(twin)

    def fade(self):
        operate("fades_add", self.clip(), type=self.chance.choice(("IN", "OUT")), duration_seconds=0.1)

    def shrink(self):
        placed = self.clip().transform
        placed.scale_x = placed.scale_y = 0.5

    def dissolve(self):
        index = self.chance.randrange(len(self.clips()) - 1)
        one, other = self.clips()[index : index + 2]
        fits = time(one).right < time(other).right and time(one).right != time(other).left
        # Blender 5.2 mixes up the frames of a meta that it reads at two times at once.
        fits = fits and not any(each.type == "SPEED" and each.input_1 in (one, other) for each in strips())
        return fits and effect("CROSS", 60 + self.steps, range(1, 2), one, other)

    def speed(self):
        speed = effect("SPEED", 60 + self.steps, range(1, 2), self.clip(alone=True))
        speed.speed_control, speed.speed_factor = "MULTIPLY", SPEED

    def multicam(self):
        clip = self.clip()
        effect("MULTICAM", 90 + self.steps, time(clip).shown[:3]).multicam_source = clip.channel

    def group(self):
        shown = time(clip := self.clip(alone=True)).shown
        operate("meta_make", clip)
        addon("host.compat").trim(clip.parent_meta(), shown[1:] or shown)

    def ungroup(self):
        groups = [each for each in self.clips(alone=True) if each.name.startswith("MetaStrip")]
        return operate("meta_separate", self.chance.choice(groups)) if groups else self.group()

    def key_mute(self):
        left = time(clip := self.clip()).left
        key(clip, "mute", {left: False, left + 1: True, left + 2: False})

    def copy_modifiers(self):
        one, other = self.chance.sample(self.clips(), 2)
        one.modifiers.new("Warm", "COLOR_BALANCE").color_balance.gain = (1.2, 1, 0.8)
        operate("strip_modifier_copy", one, other)

    def undo(self):
        if not self.steps:
            return False
        self.steps -= 1
        return bpy.ops.ed.undo()

    def save_as(self):
        here = Path(bpy.data.filepath).parent
        path = self.chance.choice((here, here / "elsewhere")) / f"{len(self.saved)}.blend"
        path.parent.mkdir(exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
        images = (each for each in scene().sequence_editor.strips_all if each.type == "IMAGE")
        files = {
            Path(bpy.path.abspath(each.directory), part.filename) for each in images for part in each.elements
        }
        self.saved[path] = exported(FRAMES), {file: fingerprint(file) for file in files}
        # The editor goes on under yet another name, and undoes nothing from before.
        bpy.ops.wm.save_as_mainfile(filepath=str(path.with_name("edit.blend")))
        self.steps = -1


def fingerprint(file):
    return hashlib.sha256(file.read_bytes()).digest()


def begin(handles=None):
    """Two movies and a meta of picture and sound. With `handles` they are rendered."""
    new_file()
    movies = cut(6, 15, at=1), cut(21, 30, at=14, name="second"), cut(33, 42, at=28, name="inner")
    for each in movies:
        each.facecast.portrait = ""
    meta = meta_around(movies[2], strips().new_sound("sound", str(CLIPS / "plain.mp4"), 3, 28))
    meta.name, meta.channel = "third", 2
    for shot in (*movies[:2], meta) if handles is not None else ():
        with_portrait(shot).facecast.handles, shot.facecast_opacity = handles, 0
    assert bpy.ops.facecast.render_all() == {"FINISHED"}


def of_the_footage(seed):
    """What each of the edits leaves on screen."""
    begin()
    editor = Editor(seed)
    done = [(kind, exported(FRAMES)) for kind in editor.edits()]
    assert {kind for kind, _ in done} == set(KINDS)
    return done


def wrong_frames(expected):
    return [
        frame
        for frame, differs in zip(FRAMES, changed(exported(FRAMES), expected, 2), strict=True)
        if differs.any()
    ]


def check_random_edits_with_renders_in_between():
    expected = of_the_footage(seed := 12)
    begin(handles=2)
    project, editor = Path(bpy.data.filepath).parent, Editor(seed)
    for count, (kind, (_, frames)) in enumerate(zip(editor.edits(), expected, strict=True)):
        where = f"Edit {count}, {kind}"
        if any(state(source) != "up to date" for source in sources()):
            assert shows_the_source(FRAMES) == [], where
            if count % 3 == 1:  # These pile up unrendered.
                continue
            bpy.ops.facecast.render_all()
        assert wrong_frames(frames) == [] and {*map(state, sources())} == {"up to date"}, where
    assert shows_the_source(FRAMES) == []

    made = {}
    for file in project.glob("**/composite/*"):
        shot = file.parts[file.parts.index("facecast", len(project.parts)) + 1]
        made.setdefault((shot, file.name), set()).add(file.stat().st_mtime_ns)
    assert len(made) > 30 and all(len(times) == 1 for times in made.values()), "No frame is made twice"
    for path, (shown, files) in editor.saved.items():
        bpy.ops.wm.open_mainfile(filepath=str(path))
        assert {file: fingerprint(file) for file in files} == files and wrong_frames(shown) == [], path.name


def check_random_edits_with_the_extension_switched_off():
    expected = of_the_footage(seed := 1)
    for handles in (TAKE, 0):
        begin(handles)
        bpy.ops.preferences.addon_disable(module=PACKAGE)
        try:
            for count, (kind, (_, frames)) in enumerate(zip(Editor(seed).edits(), expected, strict=True)):
                faults = wrong_frames(frames) if handles else shows_the_source(FRAMES)
                assert faults == [], f"Edit {count}, {kind}"
            assert shows_the_source(FRAMES) == []
        finally:
            bpy.ops.preferences.addon_enable(module=PACKAGE)
