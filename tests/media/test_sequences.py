"""Folders of frames as people have them."""

import numpy as np
import pytest
from facecast.errors import FacecastError
from facecast.media import pq
from facecast.media.colour import BT2020, HLG, PQ, Colour
from facecast.media.opening import open_footage
from facecast.media.pictures import exr, png
from footage_kit import bars, display_p3_profile, linear, numbered, numbers, patches, save_frames
from PIL import ExifTags, Image


def test_unpadded_numbers_with_gaps_keep_their_order_among_other_files(tmp_path):
    folder = save_frames(tmp_path / "%d [take 2]", numbered(12), "shot2_v3.{}.PNG")
    (folder / "shot2_v3.5.PNG").rename(folder / "poster.png")
    for name in ("._shot2_v3.1.PNG", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("not a frame")
    footage = open_footage(folder)
    assert numbers(footage.read(range(1, footage.count + 1))) == [1, 2, 3, 4, *range(6, 13)]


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
