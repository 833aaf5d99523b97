"""Controls, a voice and another take, from the timeline."""

import shutil
import wave
from unittest import mock

import bpy
import numpy as np
from any_strip import added_from_the_menu
from cutting import duplicate, sources, state
from interface import draw
from studio import (
    CLIPS,
    END,
    SIZE,
    START,
    WHOLE,
    addon,
    changed,
    finish,
    key,
    meta_around,
    move,
    movie,
    pixels,
    planned,
    previewed,
    raises,
    render,
    scene,
    scratch,
    select,
    sequence,
    split,
    strip,
    strips,
    timeline,
    timing,
    trim,
)


def still(length=6, file="portrait.png"):
    each = strips().new_image("shot", str(CLIPS / file), 2, START)
    trim(each, START, START + length)
    each.facecast.mode = "animate"
    select(each)
    return each


def retouched(each):
    each.facecast.portrait, each.facecast.mode = "", "retouch"
    return each


def beep(start, file="beep.wav", name="voice", channel=1):
    """A second of sound, which is loud from its seventh frame on."""
    return strips().new_sound(name, str(CLIPS / file), channel, start)


def onset(path):
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)[:: file.getnchannels()]
        return np.argmax(abs(samples) > 2000) / file.getframerate()


def assert_heard_in_step(shot, frame):
    """The engine must find the beep on the picture that the timeline shows at `frame`."""
    plan = planned(shot)
    performance = plan.job.faces[0].performance
    number = plan.number(frame - addon("host.compat").timing(shot).origin)
    rate = shot.elements[0].orig_fps if plan.direct and shot.type == "MOVIE" else 24
    assert abs(performance.start + onset(performance.path) * rate - number) < 0.1 + (rate != 24), performance
    return performance


def check_a_still_is_animated_by_keyframes_alone():
    shot = still()
    shot.transform.scale_x = shot.transform.scale_y = 0.4
    shot.transform.offset_x, frames = 20, timing(shot).shown
    plain = timeline(frames)
    key(shot, "facecast_smile", {START + 3: 0, START + 4: 1})
    scene().frame_set(frames[-1])
    bpy.ops.facecast.preview()
    assert changed(previewed(frames[-1]), pixels(CLIPS / "portrait.png"), 8).sum() > 100
    assert len(render(shot)) == 6 and state(shot) == "up to date"
    assert changed(plain, timeline(frames))[[0, -1]].any(axis=(1, 2)).tolist() == [False, True]
    trim(shot, START, START + 8)
    assert render(shot) == ["000007.png", "000008.png"]


def check_a_speaking_still_keeps_its_frames_through_a_trim_and_a_split():
    shot = still()
    shot.facecast.performance = beep(START).name
    key(shot, "facecast_smile", {START: 0, START + 6: 1})
    render(shot)
    frames = range(START + 1, START + 6)
    before = timeline(frames)
    assert changed(before[1:], before[:-1]).any(axis=(1, 2)).all()
    trim(shot, frames.start, frames.stop)
    split(START + 3, shot)
    for _ in range(2):
        assert np.array_equal(timeline(frames), before)
        assert [*map(render, sources())] == [[], []]
    trim(shot, START - 2, START + 3)
    render(shot)
    assert np.abs(timeline(frames) - before).max() <= 1


def check_retouch_changes_only_what_is_directed():
    shot = retouched(movie())
    plain = timeline(WHOLE)
    render(shot)
    assert np.array_equal(timeline(WHOLE), plain) and not scene().timeline_markers
    shot.driver_add("facecast_blink").driver.expression = f"frame == {END - 1}"
    assert 1 <= len(render(shot)) <= 3
    difference = changed(plain, timeline(WHOLE))
    assert not difference[:-3].any() and difference[-1].any() and not difference[:, 3 * SIZE[1] // 4 :].any()


def check_a_voice_counts_where_the_timeline_plays_it():
    shot, voice = movie("take.mp4"), beep(START + 4)
    shot.facecast.performance = "voice"
    trim(voice, START + 6, START + 20)
    addon("host.strips.sound").mix_down(scene(), range(0, 40), heard := scratch() / "heard.wav")
    assert abs(onset(heard) * 24 - (START + 10)) < 0.1
    performance = assert_heard_in_step(shot, START + 10)
    assert (performance.path.name, performance.span) == ("beep.wav", range(7, 21))
    split(START + 8, voice, kind="HARD")
    shot.facecast.performance = "voice.001"
    assert_heard_in_step(shot, START + 10)
    shot.use_reverse_frames = True
    assert_heard_in_step(shot, START + 10)

    shot = added_from_the_menu("60fps.mp4")
    move(voice, START - 5)
    trim(voice, START, START + 4)
    shot.facecast.performance = "voice"
    assert_heard_in_step(shot, START + 1)


def check_a_muted_meta_of_sounds_is_mixed_down_alone():
    shot = still(30)
    meta = meta_around(beep(START + 2, "beep.mov"))
    trim(meta, START + 2, START + 26)
    meta.mute, shot.facecast.performance = True, meta.name
    other = beep(START - 6, name="music", channel=5)
    assert assert_heard_in_step(shot, START + 8).path.name != "beep.mov"
    assert meta.mute and not other.mute


def check_a_voice_reaches_the_engine_from_any_file_and_channel():
    shot = still(30)
    for file in ("beep.webm", "beep.mp4"):
        shot.facecast.performance = beep(START + 2, file).name
        performance = planned(shot).job.faces[0].performance
        # Blender itself plays Opus up to 14 ms off.
        assert abs(performance.start + onset(performance.path) * 24 - 9) < 0.5
    shot.facecast.performance = beep(START + 2, "inverted.mov").name
    with wave.open(str(assert_heard_in_step(shot, START + 8).path)) as file:
        left, right = np.frombuffer(file.readframes(file.getnframes()), np.int16).reshape(-1, 2).T
    assert np.corrcoef(left, right)[0, 1] < -0.99, "The engine turns one side round"
    for channels in (3, 12):
        shot.facecast.performance = beep(START, f"last-of-{channels}.wav").name
        assert planned(shot).job.faces[0].performance.path.name == f"last-of-{channels}.wav"
        shot.facecast.performance = beep(START, f"last-of-{channels}.mov").name
        with raises("is silent in Blender"):
            render(shot)


def check_a_movie_that_is_lengthened_holds_its_last_frame_and_speaks_on():
    shot = retouched(movie())
    shot.facecast.performance = beep(END - 4).name
    trim(shot, END - 2, END + 5)
    frames = timing(shot).shown
    plain = timeline(frames)
    assert not changed(plain[1:-1], plain[2:]).any() and not hasattr(shot.facecast, "extend")
    assert_heard_in_step(shot, END + 2)
    assert len(render(shot)) == len(frames)
    assert changed(plain, timeline(frames))[2:].any(axis=(1, 2)).all()


def check_a_sequence_that_lacks_a_file_keeps_the_timelines_order():
    folder = shutil.copytree(CLIPS / "frames", scratch() / "lacking")
    (folder / "4.png").unlink()
    shot = retouched(sequence(folder, numbers=(1, 2, 3, 5, 6, 7)))
    plain = timeline(timing(shot).shown)
    render(shot)
    assert np.array_equal(timeline(timing(shot).shown), plain)


def check_a_still_speaks_and_goes_out_of_date_when_the_voice_moves():
    shot, voice = still(3), beep(START)
    shot.facecast.performance = "voice"
    assert len(render(shot)) == 3
    first, _, last = timeline(timing(shot).shown)
    assert changed(first, last).any(), "The head must move by itself"
    for each, expected in ((voice, "out of date"), (shot, "up to date")):
        move(each, START + 2)
        assert state(shot) == expected
    voice.name = "renamed"
    with raises('No other sound or take is called "voice"'):
        render(shot)


def check_another_take_is_lined_up_by_the_timeline():
    shot = retouched(movie())
    take = strips().new_movie("take", str(CLIPS / "take.mp4"), 1, START - 30)
    trim(take, START + 6, END)
    take.mute, shot.facecast.performance, shot.facecast.performance_parts = True, "take", "mouth"
    performance = planned(shot).job.faces[0].performance
    assert (performance.start, performance.span) == (-29, range(7, 11))
    plain = timeline(WHOLE)
    render(shot)
    direct = timeline(WHOLE)
    assert changed(plain, direct)[[0, -1]].any(axis=(1, 2)).tolist() == [False, True]
    take.use_deinterlace = True  # Now Blender supplies its frames.
    performance = planned(shot).job.faces[0].performance
    assert (performance.path.suffix, performance.start) == (".blend", -29)
    assert not take.facecast.link.shot


def check_a_dub_that_is_split_or_duplicated_with_its_sound_follows_its_own_piece():
    shot, voice = retouched(movie()), beep(START - 4, name="voice.wav")
    shot.facecast.performance = voice.name
    trim(voice, START, END)
    render(shot)
    expected = timeline(WHOLE)
    duplicate(shot, voice, by=20)
    split(START + 5, shot, voice)
    for source in sources():
        assert (state(source), render(source)) == ("up to date", [])
    assert np.array_equal(timeline(WHOLE), expected)
    assert np.array_equal(timeline(range(START + 20, END + 20)), expected)
    head, tail, twin = sources()
    assert len({each.facecast.performance for each in (head, tail, twin)}) == 3
    move(strip(tail.facecast.performance), START - 3)
    assert (state(tail), state(twin)) == ("out of date", "up to date")


def check_the_scenes_mute_and_volume_do_not_reach_a_dub():
    shot = still(30)
    shot.facecast.performance = beep(START + 2, "beep.mov").name
    scene().use_audio, scene().audio_volume = False, 0
    assert_heard_in_step(shot, START + 8)
    assert (scene().use_audio, scene().audio_volume) == (False, 0)


def halves(before, frames):
    """Whether the left half of the picture has changed, and the right. A face may reach over the middle."""
    left, _, right = np.split(
        changed(before, timeline(frames), 8), [SIZE[0] // 2 - 16, SIZE[0] // 2 + 16], axis=2
    )
    return [bool(left.any()), bool(right.any())]


def check_each_face_of_a_two_shot_is_directed_on_its_own():
    shot = sequence("pair", numbers=range(1, 4))
    frames, other = timing(shot).shown, shot.facecast.more_faces
    bpy.ops.facecast.add_face()
    other[0].portrait = shot.facecast.portrait
    for shot.facecast.mode in ("retouch", "face-replace"):
        render(shot)
        before, seen = timeline(frames), []
        for path in ("facecast_jaw", "facecast_2_jaw"):
            key(shot, path, {START: 0.6, START + 2: 1})
            render(shot)
            seen.append(halves(before, frames))
            scene().animation_data_clear()
            setattr(shot, path, 0)
        assert sorted(seen) == [[False, True], [True, False]], (shot.facecast.mode, seen)

    other[0].performance, shot.facecast_feather = beep(START - 6).name, 3
    first, second = planned(shot).job.faces
    assert (first.performance, second.performance.path.name, second.option("feather")) == (
        None,
        "beep.wav",
        3,
    )
    bpy.ops.facecast.own_settings(index=1)
    shot.facecast_feather, other[0].smoothing = 5, "causal"
    options = [(face.option("feather"), face.option("smoothing")) for face in planned(shot).job.faces]
    assert options == [(5, "centred"), (3, "causal")]
    assert {"facecast_2_feather", "facecast_2_jaw", "facecast.show_face"} <= draw().keys()
    bpy.ops.facecast.bake(index=1, channels={"Mouth"})
    assert not any(path.startswith("facecast_jaw") for path in addon("host.strips.keyframes").animated(shot))

    bpy.ops.facecast.add_face()
    key(shot, "facecast_3_blink", {START: 1})
    bpy.ops.facecast.remove_face(index=1)
    assert addon("host.strips.keyframes").animated(shot) == {"facecast_2_blink"} and not shot.facecast.baked


def check_each_face_of_a_group_photograph_is_directed_on_its_own():
    shot = still(2, "group.png")
    shot.transform.scale_x = shot.transform.scale_y = SIZE[0] / 512
    frames = timing(shot).shown
    plain = timeline(frames)
    bpy.ops.facecast.add_face()
    shot.facecast_2_jaw = 1
    render(shot)
    assert halves(plain, frames) == [False, True]
    shot.facecast_2_jaw, shot.facecast.performance = 0, beep(START - 8).name
    render(shot)
    assert halves(plain, frames) == [True, False]


def check_what_a_whole_picture_cannot_take_is_left_out():
    shot = movie()
    shot.facecast.performance, shot.facecast_blink, shot.facecast_yaw = beep(START).name, 1, 10
    shot.property_unset("facecast_shape")
    watched = ("performance", "facecast_blink", "facecast.ask_bake", "facecast_yaw")
    assert [name in draw() for name in watched] == [True, True, True, False]
    assert planned(shot).job.faces[0].settings == {"blink": 1}
    shot.facecast.model = "fomm"
    assert [name in draw() for name in watched] == [True, True, True, False]
    assert planned(shot).job.faces[0].settings == {"blink": 1} and planned(shot).job.performances
    shot.facecast.crop = "none"
    assert not any(name in draw() for name in watched)
    (face,) = planned(shot).job.faces
    assert (face.settings, face.performance) == ({"crop": "none"}, None)
    with raises("no face to direct"):
        bpy.ops.facecast.bake()
    assert retouched(shot) and draw()["facecast_blink"] and planned(shot).job.model == "mesh"


def check_the_speech_model_is_offered_only_for_a_voice_that_lacks_it():
    runtime, shot = addon("host.process.runtime"), movie()
    finish(runtime.check_models())
    assert not runtime.lacks_speech_model
    with mock.patch.object(runtime, "lacks_speech_model", True):
        assert "facecast.download_speech_model" not in draw()
        shot.facecast.performance = beep(START).name
        assert "facecast.download_speech_model" in draw()
    with raises("Online access is off"):
        bpy.ops.facecast.download_speech_model()
