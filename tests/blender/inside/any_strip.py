"""Whatever the strip and its timing, the result lines up with it frame for frame."""

import bpy
from studio import (
    CLIPS,
    END,
    LENGTH,
    RENDERED,
    START,
    addon,
    assert_only_the_face_changes,
    colour,
    effect,
    key,
    meta_around,
    move,
    movie,
    names,
    raises,
    render,
    scene,
    select,
    sequence,
    sequencer,
    set_up,
    strip,
    strips,
    timing,
    trim,
    with_portrait,
)


def added_from_the_menu(file):
    """Unlike `new_movie`, the Add menu adapts a movie to the scene's rate."""
    options = bpy.ops.sequencer.movie_strip_add.get_rna_type().properties.keys()
    staying = {name: False for name in options if name.startswith("move_strips")}  # Headless, moving crashes.
    with sequencer():
        bpy.ops.sequencer.movie_strip_add(
            filepath=str(CLIPS / file),
            channel=2,
            sound=False,
            use_framerate=False,
            set_view_transform=False,
            **staying,
        )
    shot = with_portrait(strip(file))
    move(shot, START)
    return shot


def retime(shot, percent):
    select(shot)
    with sequencer():
        bpy.ops.sequencer.retiming_segment_speed_set(speed=percent)
    assert len(shot.retiming_keys)


def check_the_sample_clip():
    scene().render.resolution_x, scene().render.resolution_y = 640, 360
    shot = movie("sample.mp4", start=-299)
    trim(shot, 1, 5)
    assert_only_the_face_changes(shot, direct=True)
    assert names() == RENDERED
    results = [strip(name) for name in names()[1:-1]]
    assert [result.mute for result in results] == [False, True, True, True]
    assert {timing(result).shown for result in results} == {range(1, 5)}
    assert [(each.name, each.type, each.channel) for each in strips()] == [("shot.shot", "META", 2)]
    assert {each.parent_meta() for each in (shot, *results)} == {*strips()} and shot.mute


def check_trimmed_with_a_hold_offset():
    shot = movie()
    setattr(
        shot, "content_trim_start" if hasattr(shot, "content_trim_start") else "animation_offset_start", 2
    )
    trim(shot, timing(shot).left + 1, timing(shot).right - 2)
    assert_only_the_face_changes(shot, direct=True)


def check_held_past_both_ends():
    shot = movie()
    trim(shot, START - 2, END + 2)
    assert_only_the_face_changes(shot, direct=True)


def check_reversed_and_trimmed():
    shot = movie()
    shot.use_reverse_frames = True
    trim(shot, START + 3, END + 1)
    assert_only_the_face_changes(shot, direct=True)


def check_reversed_with_a_strobe():
    shot = movie()
    shot.strobe, shot.use_reverse_frames = 3, True
    assert_only_the_face_changes(shot, direct=True)


def check_another_rate_frame_for_frame():
    sound = strips().new_sound("sound", str(CLIPS / "plain.mp4"), 1, 30)
    adapted = added_from_the_menu("60fps.mp4")
    move(adapted, 30)
    trim(adapted, 31, 33)
    neighbours = sound, adapted, meta_around(sound, adapted)
    before = [*map(timing, neighbours)]
    assert_only_the_face_changes(movie("30fps.mp4"), direct=True)
    assert ([*map(timing, neighbours)], scene().render.fps) == (before, 24)


def check_60_fps_adapted_to_24():
    shot = added_from_the_menu("60fps.mp4")
    assert timing(shot).length == 4
    assert_only_the_face_changes(shot, direct=True)


def check_12_fps_adapted_to_24():
    """Blender 4.5 and 5.2 repeat different frames."""
    shot = added_from_the_menu("12fps.mp4")
    trim(shot, START + 3, START + 10)
    assert_only_the_face_changes(shot, direct=True)


def check_23_976_fps_adapted_to_24():
    """The lengths are the same, yet the frames need not be."""
    assert_only_the_face_changes(added_from_the_menu("ntsc.mp4"), direct=True)


def check_variable_rate():
    assert_only_the_face_changes(movie("variable.mp4"), direct=True)


def check_timestamps_a_tick_late():
    shot = movie("late.mp4")
    trim(shot, START, START + 4)
    assert_only_the_face_changes(shot, direct=True)


def check_29_97_in_matroskas_milliseconds():
    scene().render.fps, scene().render.fps_base = 30, 1.001
    shot = movie("ntsc.mkv")
    trim(shot, START + 12, START + 20)
    assert_only_the_face_changes(shot, direct=True)


def check_other_containers():
    for place, file in enumerate(("disc.mpg", "broadcast.ts", "camera.mxf", "mjpeg.avi", "h264.avi")):
        shot = movie(file, file, start=START + 15 * place)
        trim(shot, timing(shot).left + 5, timing(shot).right)
        assert_only_the_face_changes(shot, direct=file != "h264.avi")


def check_a_keyed_webm():
    colour(1, (0.1, 0.6, 0.2))
    assert_only_the_face_changes(movie("keyed.webm"), direct=True)


def check_a_mirroring_tag_which_blender_ignores():
    shot = movie("mirrored.mp4")
    trim(shot, START, START + 3)
    assert_only_the_face_changes(shot, direct=False)


def check_a_speed_ramp():
    shot = added_from_the_menu("plain.mp4")
    select(shot)
    with sequencer():
        scene().frame_current = START + 3
        bpy.ops.sequencer.retiming_key_add(timeline_frame=START + 3)
        bpy.ops.sequencer.retiming_key_add(timeline_frame=START + 7)
    shot.retiming_keys[1].timeline_frame += 2
    assert len(shot.retiming_keys) == 4
    assert_only_the_face_changes(shot, direct=True)


def check_a_keyed_strobe():
    shot = movie()
    key(shot, "strobe", {START: 1, END: 4})
    assert_only_the_face_changes(shot, direct=True)


def check_retimed_before_frame_zero():
    shot = added_from_the_menu("30fps.mp4")
    retime(shot, 150)
    move(shot, -2)
    assert_only_the_face_changes(shot, range(timing(shot).right), direct=True)


def check_a_speed_effect():
    shot = movie()
    trim(shot, START + 1, END - 4)
    speed = with_portrait(effect("SPEED", 3, timing(shot).shown, shot))
    with raises("put the portrait on that"):
        render(shot)
    assert_only_the_face_changes(speed, direct=False)


def check_part_of_an_image_sequence_reversed_and_held():
    shot = sequence(numbers=range(2, 10))
    shot.use_reverse_frames = True
    trim(shot, START + 1, END)
    assert_only_the_face_changes(shot, direct=True)


def check_a_retimed_image_sequence():
    shot = sequence(numbers=range(1, 7))
    setattr(
        shot, "content_trim_start" if hasattr(shot, "content_trim_start") else "animation_offset_start", 1
    )
    retime(shot, 75)
    assert_only_the_face_changes(shot, direct=True)


def check_a_folder_with_two_sequences():
    assert_only_the_face_changes(sequence("mixed", "b{}.png", range(1, 5)), direct=False)


def check_a_single_still():
    shot = sequence(numbers=[3])
    trim(shot, START, START + 4)
    assert_only_the_face_changes(shot, direct=True)


def check_inside_a_meta():
    retimed = added_from_the_menu("plain.mp4")
    retime(retimed, 200)
    plain = movie(start=timing(retimed).right)
    meta = meta_around(retimed, plain)
    meta.transform.scale_x, meta.use_flip_x = 0.9, True
    trim(meta, START + 1, timing(meta).right)
    assert_only_the_face_changes(retimed, range(START + 1, timing(retimed).right), direct=True)
    assert_only_the_face_changes(plain, direct=True)
    assert strip("shot.shot").parent_meta() == meta


def check_a_movie_clip_strip():
    clip = bpy.data.movieclips.load(str(CLIPS / "plain.mp4"))
    shot = with_portrait(strips().new_clip("shot", clip, 2, START))
    trim(shot, START + 2, START + 5)
    assert_only_the_face_changes(shot, direct=False)


def check_a_scene_strip_of_another_edit():
    other = bpy.data.scenes.new("Other")
    movie(start=1, container=set_up(other))
    other.frame_end = 5
    shot = with_portrait(strips().new_scene("nested", other, 2, START))
    shot.scene_input = "SEQUENCER"
    assert_only_the_face_changes(shot, direct=False)


def check_a_scene_strip_through_its_camera():
    """The set is a backdrop that plays the footage."""
    stage = bpy.data.scenes.new("Stage")
    set_up(stage)
    stage.render.engine, stage.frame_end = "CYCLES", 2
    stage.cycles.samples, stage.cycles.use_denoising, stage.cycles.filter_width = 1, False, 0.01
    stage.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    stage.collection.objects.link(stage.camera)
    stage.world = bpy.data.worlds.new("Backdrop")
    stage.world.cycles.sampling_method = "NONE"
    if bpy.app.version < (5, 0):
        stage.world.use_nodes = True
    tree = stage.world.node_tree
    texture, window = tree.nodes.new("ShaderNodeTexImage"), tree.nodes.new("ShaderNodeTexCoord")
    texture.image = bpy.data.images.load(str(CLIPS / "plain.mp4"))
    texture.image_user.frame_duration, texture.image_user.use_auto_refresh = LENGTH, True
    tree.links.new(window.outputs["Window"], texture.inputs["Vector"])
    tree.links.new(texture.outputs["Color"], tree.nodes["Background"].inputs["Color"])
    shot = with_portrait(strips().new_scene("filmed", stage, 2, START))
    assert_only_the_face_changes(shot, direct=False, tolerance=1)
    describe = addon("host.strips.picture").describe_scenery
    before = describe(stage)
    assert describe(stage) == before
    tree.nodes["Background"].inputs["Strength"].default_value = 0.5
    assert describe(stage) != before
