"""Timelines that Facecast 0.1.0 and 0.2.0 saved play as they did, and each shot becomes one strip.

Each release made its recut-*.blend from its stored project. The shot was faded in, moved by keyframes,
graded, given a keyed opacity and duplicated, and the copy dissolves into red. In 0.2.0's it was split too.
"""

import json
import runpy
import shutil
from pathlib import Path

import bpy
import numpy as np
from cutting import results, sources, state
from studio import (
    PACKAGE,
    START,
    WHOLE,
    addon,
    changed,
    exported,
    key,
    movie,
    outer,
    planned,
    render,
    scratch,
    strip,
    strips,
    timing,
    trim,
    values,
)

HERE = Path(__file__).parent
FRAMES = range(4, 21)


def assert_becomes_one_strip_a_shot(release, cuts):
    project = runpy.run_path(str(HERE.parents[1] / "stored_project.py"))["unpack"](scratch(), release)
    file = str(shutil.copy(HERE.parent / f"recut-{release}.blend", project))
    bpy.ops.preferences.addon_disable(module=PACKAGE)
    try:
        bpy.ops.wm.open_mainfile(filepath=file)
        saved = exported(FRAMES)
    finally:
        bpy.ops.preferences.addon_enable(module=PACKAGE)
    bpy.ops.wm.open_mainfile(filepath=file)
    for _ in ("as it is opened", "and saved again"):
        assert sorted(each.type for each in strips()) == ["COLOR", "CROSS", *["META"] * len(cuts)]
        assert [(timing(each).shown, outer(each).channel) for each in sources()] == [(cut, 2) for cut in cuts]
        # 0.1.0 faded a result in over the actor, who is no longer there to be seen.
        opaque = [frame not in (5, 6, 15, 16) or release != "0.1.0" for frame in FRAMES]
        moved_over_actor = np.s_[..., 8 * (release == "0.1.0") :]
        assert not changed(exported(FRAMES), saved)[opaque][moved_over_actor].any()
        for source in sources():
            assert [each.name for each in results(source, "composite")[0].modifiers] == ["Warm", "Mine"]
            assert addon("host.strips.keyframes").animated(outer(source)) == {"blend_alpha"}
            assert not source.modifiers and state(source) == "out of date"
        bpy.ops.wm.save_mainfile()
        bpy.ops.wm.revert_mainfile()
    twin = sources()[-1]
    twin.facecast.handles, before = 0, exported(FRAMES)
    assert strip("cross").input_1 == outer(twin) and values(twin, "opacity") == [0.5, 0.75, 1]
    assert len(render(twin)) == 3 and state(twin) == "up to date"
    assert not changed(exported(FRAMES), before, 2)[:, :, 100:].any(), "Only the face on the left is new"


def check_a_timeline_of_0_1_0():
    assert_becomes_one_strip_a_shot("0.1.0", [range(5, 8), range(15, 18)])


def check_a_timeline_of_0_2_0():
    assert_becomes_one_strip_a_shot("0.2.0", [range(5, 6), range(6, 8), range(15, 18)])


def check_a_bake_of_0_2_0_is_lengthened_and_taken_back():
    shot = movie()
    trim(shot, START, START + 4)
    made = planned(shot)
    rows = addon("host.process.tasks").finish(made.request("performed", face=0, frames=made.numbers))
    for name in rows[0]:  # As that release wrote it, with a change of the editor's.
        keys = {START + n: row[name] + 0.1 * (name == "brows") for n, row in enumerate(rows)}
        key(shot, f"facecast_{name}", keys)
    shot.facecast.baked, shot.facecast.version, shot.facecast.link.memory = (
        True,
        1,
        json.dumps({"baked": [0, 4]}),
    )
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    trim(shot := strip("shot"), WHOLE.start, WHOLE.stop)
    assert np.abs(values(shot, "jaw")).max() < 0.02, "The new frames are performed too"
    bpy.ops.facecast.unbake()
    np.testing.assert_allclose(values(shot, "brows")[:4], 0.1, atol=0.02)
    assert np.abs(values(shot, "jaw")).max() < 0.02 and not shot.facecast.baked
