"""Each kind of plate and portrait through a whole job."""

import json
from dataclasses import replace
from fractions import Fraction

import cv2
import numpy as np
import pytest
from facecast.core import provenance
from facecast.core.spec.job import Face
from facecast.jobs.run import run
from facecast.media.colour import BT2020, HLG, PQ, Colour
from facecast.media.opening import open_footage
from facecast.media.pictures import exr
from facecast.media.pictures.stills import read_frame, read_picture
from footage_kit import decode, describe, display_p3_profile, encode, ffmpeg, linear, save_frames
from job_rig import picture, plates
from PIL import ExifTags, Image


@pytest.fixture(scope="module")
def frames():
    return plates(2)


def assert_only_the_face_changes(job):
    summary, footage = run(job), open_footage(job.driving)
    for number, plate in zip(summary.frames, footage.read(summary.frames), strict=True):
        result = read_frame(summary.first.with_stem(f"{number:06}"))
        mask = picture(job.output, "mask", number)
        assert (result.shape, result.dtype) == (plate.shape, plate.dtype)
        assert np.array_equal(result[mask == 0], plate[mask == 0])
        assert (result != plate)[mask > 128, :3].mean() > 0.8
        assert result[mask > 128].mean() == pytest.approx(plate[mask > 128].mean(), rel=0.25)
    return summary


@pytest.mark.parametrize(("tag", "transfer"), [("arib-std-b67", HLG), ("smpte2084", PQ)])
def test_hdr_keeps_its_depth_its_tags_and_its_look(job, frames, tmp_path, tag, transfer):
    convert = f"format=gbrp,zscale=tin=iec61966-2-1:pin=bt709:t={tag}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    clip = encode(tmp_path / "hdr.mp4", frames, "-vf", f"{convert},format=yuv420p10le", "-crf", "4")
    summary = assert_only_the_face_changes(replace(job, driving=clip, video=tmp_path / "out.mp4"))
    assert read_picture(summary.first).colour == Colour(BT2020, transfer)
    assert f"bt2020nc/bt2020/{tag}" in describe(tmp_path / "out.mp4")

    back = "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709:t=iec61966-2-1,format=rgb24"
    raw = ffmpeg("-i", tmp_path / "out.mp4", "-vf", back, "-frames:v", "1", "-f", "rawvideo", "-")
    run(replace(job, driving=save_frames(tmp_path / "sdr", frames), overwrite=True))
    error = abs(np.frombuffer(raw, np.uint8).reshape(180, 320, 3) - picture(job.output, "composite", 1))
    assert error[picture(job.output, "mask", 1) > 128].mean() < 6


def test_exr_plates_give_exr_frames_and_a_video_that_looks_the_same(job, frames, tmp_path):
    (folder := tmp_path / "exr").mkdir()
    for number, frame in enumerate(frames):
        light = linear(frame / 255).astype(np.float32)
        light[0, 0] = 50
        exr.write(folder / f"{1001 + number}.exr", light, "")
    job = replace(job, driving=folder, video=tmp_path / "out.mp4")
    assert assert_only_the_face_changes(job).first.suffix == ".exr"
    assert abs(decode(job.video, (180, 320, 3)).astype(int) - frames)[:, :, :80].mean() < 3
    assert run(job).rendered == 0


def test_alpha_and_odd_sizes_are_kept_even_if_some_frames_have_none(job, frames, tmp_path):
    cut = np.dstack([frames[0], np.full((180, 320), 255, np.uint8)])
    cut[:, :30, 3] = 0
    folder = save_frames(tmp_path / "keyed", [cut[1:, 1:], frames[1, 1:, 1:]])
    job = replace(job, driving=folder, video=tmp_path / "out.mp4", fps=Fraction(30000, 1001))
    assert read_frame(assert_only_the_face_changes(job).first).shape[2] == 4
    assert "320x180" in describe(job.video) and "29.97 fps" in describe(job.video)


def test_a_plates_profile_goes_with_its_frames(job, frames, tmp_path):
    folder = save_frames(tmp_path / "p3", frames[:1], icc_profile=display_p3_profile())
    summary = assert_only_the_face_changes(replace(job, driving=folder))
    assert read_picture(summary.first).profile == display_p3_profile()


def test_an_animation_keeps_its_portraits_gamut(job, frames, tmp_path):
    (portrait,) = save_frames(tmp_path / "p3", frames[:1], icc_profile=display_p3_profile()).iterdir()
    animated = read_picture(
        run(replace(job, faces=(Face(portrait),), mode="animate", span=range(1, 2))).first
    )
    assert animated.profile == display_p3_profile()
    assert np.array_equal(animated.pixels[:, :80], frames[0, :, :80])


def test_non_square_pixels_reach_the_frames_and_the_video(job, frames, tmp_path):
    clip = encode(tmp_path / "hdv.mp4", frames, "-vf", "scale=240:180,setsar=4/3,format=yuv420p")
    summary = assert_only_the_face_changes(replace(job, driving=clip, video=tmp_path / "out.mp4"))
    assert Image.open(summary.first).info["aspect"] == (3, 4)
    assert "DAR 16:9" in describe(tmp_path / "out.mp4")


def test_a_portrait_gives_the_same_frame_however_it_was_saved(job, finished_job, tmp_path):
    pixels = np.asarray(Image.open(job.faces[0].portrait))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(pixels)).save(tmp_path / "phone.webp", exif=exif, lossless=True)
    cv2.imwrite(str(tmp_path / "deep.tif"), pixels[..., ::-1] * np.uint16(257))
    Image.fromarray(pixels).convert("RGBA").save(tmp_path / "opaque.png")
    for name in ("phone.webp", "deep.tif", "opaque.png"):
        run(replace(job, faces=(Face(tmp_path / name),), frames=range(4, 5)))
        assert (
            abs(picture(job.output, "composite", 4) - picture(finished_job.output, "composite", 4)).max() <= 1
        )


def test_colour_under_zero_alpha_never_shows(job, tmp_path):
    pixels = np.array(Image.open(job.faces[0].portrait).convert("RGBA"))
    results = []
    for hidden in ((255, 0, 255, 0), (0, 255, 0, 0)):
        pixels[:, :95] = hidden
        Image.fromarray(pixels).save(tmp_path / "cut-out.png")
        run(replace(job, faces=(Face(tmp_path / "cut-out.png"),), frames=range(4, 5)))
        results.append(picture(job.output, "composite", 4))
    assert np.array_equal(*results)


@pytest.mark.parametrize(("name", "delay"), [("take.mov", 0), ("take.ts", 0), ("late.mkv", 0.15)])
def test_a_ranges_video_has_the_driving_rate_and_its_own_sound(job, tmp_path, name, delay):
    """A beep starts with frame 10, which is the fourth of the video."""
    frame = 1001 / 30000
    beep = f"aevalsrc='sin(6000*t)*gte(t,{9 * frame - delay})':s=48000:d=1"
    sound = ["-itsoffset", delay, "-f", "lavfi", "-i", beep]
    options = ["-c:v", "libx264", "-pix_fmt", "yuv420p", "-c:a", "aac", "-metadata", "location=/home/someone"]
    clip = encode(tmp_path / name, plates(), *options, rate="30000/1001", inputs=sound)
    job = replace(job, driving=clip, frames=range(7, 13), video=tmp_path / "cut 100%.mp4", fps=Fraction(50))
    run(job)

    video = open_footage(job.video)
    assert (video.count, video.fps) == (6, Fraction(30000, 1001))
    assert abs(next(video.read(range(1, 2))) - picture(job.output, "composite", 7)).mean() < 3
    samples = np.frombuffer(ffmpeg("-i", job.video, "-ac", "1", "-f", "f32le", "-"), np.float32)
    assert np.argmax(abs(samples) > 0.3) / 48000 == pytest.approx(3 * frame, abs=0.003)
    assert len(samples) / 48000 == pytest.approx(6 * frame, abs=0.025)
    data = job.video.read_bytes()
    assert provenance.XMP.encode() in data
    assert b"someone" not in data and tmp_path.name.encode() not in data
    assert json.loads((job.output / "shot.json").read_text())["fps"] == "30000/1001"
