"""Folders of frames as people have them."""

import os
from fractions import Fraction

import numpy as np
import pytest
from facecast.core.errors import FacecastError
from facecast.media import fingerprints, pq
from facecast.media.colour import BT2020, HLG, PQ, Colour
from facecast.media.opening import open_footage
from facecast.media.pictures import exr, png
from footage_kit import bars, display_p3_profile, everything, linear, numbered, numbers, patches, save_frames
from PIL import ExifTags, Image


def test_unpadded_numbers_with_gaps_keep_their_order_among_other_files(tmp_path):
    folder = save_frames(tmp_path / "%d [take 2]", numbered(12), "shot2_v3.{}.PNG")
    (folder / "shot2_v3.5.PNG").rename(folder / "poster.png")
    for name in ("._shot2_v3.1.PNG", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("not a frame")
    footage = open_footage(folder)
    assert numbers(footage.read(range(1, footage.count + 1))) == [1, 2, 3, 4, 4, *range(6, 13)]


def test_the_fingerprint_follows_the_content_and_not_the_names(tmp_path):
    first, second = (
        save_frames(tmp_path / "a", numbered(3)),
        save_frames(tmp_path / "b", numbered(3), "x{:04}.png"),
    )
    assert open_footage(first).fingerprint == open_footage(second).fingerprint
    Image.fromarray(bars()).save(first / "2.png")
    assert open_footage(first).fingerprint != open_footage(second).fingerprint


def test_what_is_not_one_sequence_is_explained(tmp_path):
    with pytest.raises(FacecastError, match="holds no frames"):
        open_footage(tmp_path)
    folder = save_frames(tmp_path / "frames", numbered(2), "left{}.png")
    Image.fromarray(bars(16, 16)).save(folder / "left3.png")
    with pytest.raises(FacecastError, match=r"left3\.png is 16 x 16"):
        list(open_footage(folder).read(range(1, 4)))
    for name in ("right1.png", "right2.png"):
        Image.fromarray(bars()).save(folder / name)
    with pytest.raises(FacecastError, match=r"left#\.png and right#\.png"):
        open_footage(folder)


def test_a_plate_keeps_its_stored_values_and_says_what_they_mean(tmp_path):
    footage = open_footage(save_frames(tmp_path / "p3", [bars()], icc_profile=display_p3_profile()))
    assert np.array_equal(next(footage.read(range(1, 2))), bars())
    assert (footage.profile, footage.turned) == (display_p3_profile(), False)
    png.write(tmp_path / "hdr.png", bars() * np.uint16(257), "", png.ColourTags(Colour(BT2020, HLG)))
    assert open_footage(tmp_path / "hdr.png").colour == Colour(BT2020, HLG)


def test_a_phones_frames_are_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    footage = open_footage(save_frames(tmp_path / "burst", [np.rot90(bars())], exif=exif))
    assert footage.turned
    assert np.array_equal(next(footage.read(range(1, 2))), bars())


def test_exr_frames_stay_linear_and_are_analysed_as_they_look(tmp_path):
    light = linear(bars() / 255).astype(np.float32)
    light[0, 0] = 40.123
    exr.write(tmp_path / "1.exr", light, "")
    footage = open_footage(tmp_path)
    assert np.array_equal(next(footage.read(range(1, 2))), light)
    assert np.array_equal(patches(next(footage.read(range(1, 2), 32))), patches(bars()))


def test_pq_becomes_light_and_returns_exactly(tmp_path):
    codes = np.arange(65536, dtype=np.uint16).reshape(256, 256, 1).repeat(4, axis=2)
    png.write(tmp_path / "pq.png", codes, "", png.ColourTags(Colour(BT2020, PQ)))
    (light,) = pq.as_light(open_footage(tmp_path / "pq.png")).read(range(1, 2))
    assert light[..., 0].flat[round(0.5807 * 65535)] == pytest.approx(1, abs=0.001)
    assert np.array_equal(pq.from_light(light), codes)


def test_a_missing_file_is_named_and_later_frames_keep_their_places(tmp_path):
    folder = save_frames(tmp_path / "plate", numbered(20), "plate.v2.10{:02}.png")
    assert open_footage(folder).notes == ()
    (folder / "plate.v2.1010.png").unlink()
    footage = open_footage(folder)
    assert "between plate.v2.1009.png and plate.v2.1011.png. " in footage.notes[0]
    assert numbers(everything(footage)) == [*range(1, 10), 9, *range(11, 21)]
    assert [footage.file_name(number) for number in (10, 11)] == ["plate.v2.1009.png", "plate.v2.1011.png"]
    (folder / "plate.v2.1015.png").unlink()
    assert "and in 1 more place" in open_footage(folder).notes[0]


@pytest.mark.parametrize(
    ("names", "shown", "note"),
    [
        ([1, 3, 5, 7, 8], [1, 2, 3, 4, 5], None),
        ([0, 33, 67, 100], [1, 2, 3, 4], None),
        ([1, 3, 5, 9], [1, 2, 3, 3, 4], "lacks 1 frame"),
        ([0, 33, 67, 133, 167], [1, 2, 3, 3, 4, 5], "lacks 1 frame"),
        ([1, 2, 7], [1, 2, 2, 2, 2, 2, 3], "lacks 4 frame"),
        ([1204, 1207, 2001, 2013], [1, 2, 3, 4], "numbered unevenly"),
    ],
    ids=["twos", "milliseconds", "twos with a gap", "milliseconds with a gap", "long gap", "photographs"],
)
def test_a_gap_is_judged_by_the_usual_step(tmp_path, names, shown, note):
    for name, frame in zip(names, numbered(len(names)), strict=True):
        Image.fromarray(frame).save(tmp_path / f"{name}.png")
    footage = open_footage(tmp_path)
    assert numbers(everything(footage)) == shown
    assert [note in each for each in footage.notes] == [True] * bool(note)


@pytest.mark.parametrize("suffix", ["webp", "png", "avif", "gif"])
@pytest.mark.parametrize(("durations", "held"), [([40] * 12, []), ([40] * 5 + [120] + [40] * 6, [6, 6])])
def test_an_animation_gives_every_frame_on_time(tmp_path, suffix, durations, held):
    frames = np.concatenate([numbered(12), np.full((12, 32, 64, 1), 255, np.uint8)], axis=3)
    frames[:, :8, :, 3] = 0
    first, *rest = map(Image.fromarray, frames)
    first.save(path := tmp_path / f"sticker.{suffix}", save_all=True, append_images=rest, duration=durations)
    footage = open_footage(path)
    assert (footage.fps, footage.timed) == (25, True)
    assert numbers(everything(footage)) == sorted([*range(1, 13), *held])
    (image,) = footage.read(range(5, 6))
    assert numbers([image]) == [5] and image[:6, :, 3].max() < 8


def test_an_animations_poster_is_not_a_frame(tmp_path):
    poster, *frames = map(Image.fromarray, numbered(5)[::-1])
    options = {"save_all": True, "append_images": frames, "default_image": True, "duration": 1001 / 30}
    poster.save(tmp_path / "a.png", **options)
    footage = open_footage(tmp_path / "a.png")
    assert numbers(everything(footage)) == [4, 3, 2, 1]
    assert abs(footage.fps - Fraction(30000, 1001)) < 0.5


def test_an_aces_plate_keeps_its_values_and_its_chromaticities(tmp_path):
    ap1 = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)
    exr.write(tmp_path / "1.exr", light := linear(bars() / 255).astype(np.float32), "", ap1)
    footage = open_footage(tmp_path)
    assert np.array_equal(next(footage.read(range(1, 2))), light)
    assert footage.chromaticities == pytest.approx(ap1)


def test_large_files_are_read_through_once_and_again_when_they_change(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "LARGE", 0)
    monkeypatch.setenv("FACECAST_HOME", str(tmp_path))
    reads = []
    monkeypatch.setattr(fingerprints, "sha256", lambda path: reads.append(path) or path.read_text())
    (path := tmp_path / "frame.tif").write_text("aa")
    before = fingerprints.fingerprint_files([path])
    assert (fingerprints.fingerprint_files([path]), len(reads)) == (before, 1)
    (stored,) = (tmp_path / "scans").iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    assert (fingerprints.fingerprint_files([path]), len(reads)) == (before, 2)
    path.write_text("bb")
    os.utime(path, ns=(0, 0))
    assert fingerprints.fingerprint_files([path]) != before
