"""The panels. A background Blender draws nothing, so they draw into a stand-in that checks each call."""

import os
from types import SimpleNamespace
from unittest import mock

import bpy
from studio import CLIPS, START, addon, colour, movie, raises, render, select, sequence, trim

FUNCTIONS = bpy.types.UILayout.bl_rna.functions
ICONS = FUNCTIONS["label"].parameters["icon"].enum_items


class Layout:
    """Records what is drawn, by text or name, with whether it can be used."""

    def __init__(self, drawn, parent=None):
        vars(self).update(drawn=drawn, parent=parent, active=True, enabled=True)

    def usable(self):
        return self.active and self.enabled and (self.parent is None or self.parent.usable())

    def __setattr__(self, name, value):
        assert name in bpy.types.UILayout.bl_rna.properties
        vars(self)[name] = value

    def __getattr__(self, function):
        def call(*arguments, **options):
            assert set(options) <= set(FUNCTIONS[function].parameters.keys()), (function, options)
            assert options.get("icon", "NONE") in ICONS
            name = options.get("text")
            if function == "prop":
                assert arguments[1] in arguments[0].bl_rna.properties
                name = arguments[1]
            if function in ("menu", "template_list"):
                assert hasattr(bpy.types, arguments[0])
            if function == "operator":
                self.drawn[arguments[0]] = self
                return bpy.context.window_manager.operator_properties_last(arguments[0])
            self.drawn[name] = self
            return Layout(self.drawn, self)

        return call


def draw(*classes):
    """What these classes, or all the sidebar's panels, show."""
    context = SimpleNamespace(
        scene=bpy.context.scene,
        region=SimpleNamespace(width=2000),
        preferences=SimpleNamespace(system=bpy.context.preferences.system),
        facecast_face=getattr(addon("host.strips.shots").active_source(bpy.context), "facecast", None),
    )
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("FACECAST_PT")]
    drawn = {}
    for kind in classes or panels:
        if not hasattr(kind, "poll") or kind.poll(context):
            kind.draw(SimpleNamespace(layout=Layout(drawn), bl_label=kind.bl_label), context)
    return {name: layout.usable() for name, layout in drawn.items()}


def check_a_panel_that_cannot_run_says_why():
    assert "Select a movie, image, meta or scene strip" in draw()
    select(colour(1, (1, 1, 1)))
    assert "facecast.render" not in draw()
    shot = movie()
    assert draw()["facecast.render"]
    shot.facecast.portrait = "//gone.png"
    assert "The portrait //gone.png is missing: choose it again" in draw()
    assert not draw()["facecast.render"]
    shot.facecast.portrait = str(CLIPS / "portrait.png")
    with mock.patch.dict(os.environ, FACECAST_PYTHON=""):
        shown = draw()
    assert (shown["facecast.setup"], shown["facecast.render"], shown["use_online_access"]) == (
        False,
        False,
        True,
    )


def check_every_parameter_shows_only_where_it_applies():
    shot = movie()
    names = [
        f"facecast_{p.name}" if p.keyable else p.name for p in addon("engine.core.spec.parameters").TABLE
    ]
    assert not {"face", "portrait_face", "reference"} & draw().keys(), "Auto must not show as 0"
    shot.facecast.face = shot.facecast.portrait_face = shot.facecast.reference = 1
    shot.facecast.same_faces = "2"
    shot.facecast.performance, shot.facecast.performance_face = movie(name="take", channel=1).name, 1
    select(shot)
    shot.facecast.model, seen = "ria-net", set()
    for shot.facecast.mode in ("animate", "motion-transfer"):
        seen |= draw().keys()
    assert set(names) - seen == {"baked", "extend"} and "facecast.ask_bake" in seen
    shot.facecast.model, shot.facecast.mode = "mesh", "face-replace"
    watched = ("facecast_detail", "facecast_color_match", "facecast_feather")
    assert [name in draw() for name in watched] == [False, False, True]
    shot.facecast.model, shot.facecast.mode = "ria-net", "motion-transfer"
    assert [name in draw() for name in watched] == [True, True, True]
    shot.facecast.mode = "animate"
    assert [name in draw() for name in watched] == [True, False, False]
    shot.facecast.mode = "retouch"
    assert all(draw().values()), "Nothing is greyed"
    assert len(draw().keys() & set(names)) <= 18


def check_the_sidebar_is_short():
    movie()
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("FACECAST_PT")]
    outermost = [panel for panel in panels if not hasattr(panel, "bl_parent_id")]
    assert len(outermost) == 6
    assert [each for each in outermost if "DEFAULT_CLOSED" not in each.bl_options] == [
        bpy.types.FACECAST_PT_shot
    ]
    assert {"mode", "portrait", "performance", "facecast.preview", "facecast.render"} <= {
        *draw(bpy.types.FACECAST_PT_shot)
    }


def check_the_panel_shows_the_portraits_angles_and_what_would_help():
    movie()
    tasks = addon("host.process.tasks")
    draw(bpy.types.FACECAST_PT_faces)
    while task := tasks.next_refresh():
        tasks.finish(task.steps)
    shown = draw(bpy.types.FACECAST_PT_faces)
    assert (shown["Front"], shown["Left profile"]) == (True, False)
    assert "A photograph half turned to the picture's left would help" in shown


def check_the_panels_of_a_rendered_shot():
    shot = sequence("covered")
    trim(shot, START, START + 8)
    render(shot)
    for operator in (bpy.ops.facecast.find_faces, bpy.ops.facecast.refresh_jobs):
        operator()
    bpy.context.window_manager.facecast.job_index = 0
    expected = {
        "Up to date",
        "facecast.go_to_frame",
        "facecast.pick_face",
        "facecast.resume_job",
    }
    assert not (missing := expected - draw().keys()), missing
    bpy.ops.facecast.add_face()
    assert {"Out of date", "Other faces have been chosen", "facecast.remove_face"} <= draw().keys()
    menus = draw(bpy.types.FACECAST_MT_portrait, bpy.types.FACECAST_MT_presets)
    assert {"facecast.take_portrait", "facecast.apply_preset"} <= menus.keys()


def check_downloading_fomm_makes_it_the_model_for_new_shots():
    runtime, old = addon("host.process.runtime"), movie()
    old.facecast.model = "fomm"
    addon("host.process.tasks").finish(runtime.check_models())
    assert {"facecast.download_model", runtime.FOMM.licence} <= draw().keys()
    old.facecast.model, asked = "mesh", []

    def engine(command, **arguments):
        asked.append((command, arguments))
        yield
        return {"models": (False, True, [])}.get(command, {})

    bpy.context.preferences.system.use_online_access = True
    try:
        with mock.patch.object(runtime, "request", engine):
            bpy.ops.facecast.download_model()
        assert asked[0] == ("download", {"name": "vox"})
        assert not runtime.lacks_fomm
        assert (old.facecast.model, movie(name="new", start=30).facecast.model) == ("mesh", "fomm")
    finally:
        bpy.context.preferences.system.use_online_access = False
        runtime.preferences().model = "mesh"
        addon("host.process.tasks").finish(runtime.check_models())


def check_a_broken_engine_is_never_called_ready():
    runtime = addon("host.process.runtime")

    def engine(*_):
        yield
        return {"Libraries": "Problem: DLL load failed: install Facecast again"}

    bpy.context.preferences.system.use_online_access = True
    try:
        for operator in (bpy.ops.facecast.setup, bpy.ops.facecast.check):
            with mock.patch.object(runtime, "_ask", engine), raises("not work. Libraries: DLL load"):
                operator()
    finally:
        bpy.context.preferences.system.use_online_access = False
        runtime.facts.clear()


def check_a_small_portrait_is_named_after_a_preview_and_a_render():
    shot = movie("sample.mp4", start=START - 300)
    trim(shot, START, START + 1)
    bpy.context.scene.frame_set(START)
    for operator in (bpy.ops.facecast.preview, bpy.ops.facecast.end_preview, bpy.ops.facecast.render):
        operator()
        is_named = any("choose a larger portrait" in (text or "") for text in draw())
        assert is_named == ("end_preview" not in operator.idname_py())
