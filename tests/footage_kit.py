"""Making media the way cameras and editors do, and reading it back without the engine."""

import struct
import subprocess

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe
from PIL import Image

BLENDER_RGB = "scale=flags=neighbor+accurate_rnd+full_chroma_int:in_chroma_loc=center"
H264 = ["-c:v", "libx264", "-pix_fmt", "yuv420p", "-crf", "10"]


def ffmpeg(*arguments, feed=b""):
    command = [get_ffmpeg_exe(), "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=feed, stdout=subprocess.PIPE, check=True).stdout


def encode(path, frames, *options, rate="25", inputs=()):
    """A video of (N, H, W, 3 or 4) uint8 or uint16."""
    _, height, width, channels = frames.shape
    layout = {(1, 3): "rgb24", (1, 4): "rgba", (2, 3): "rgb48le", (2, 4): "rgba64le"}[
        frames.itemsize, channels
    ]
    source = [
        "-f",
        "rawvideo",
        "-pixel_format",
        layout,
        "-s",
        f"{width}x{height}",
        "-framerate",
        rate,
        "-i",
        "-",
    ]
    ffmpeg(*source, *inputs, *options, f"file:{path}", feed=frames.tobytes())
    return path


def decode(path, shape, layout="rgb24"):
    raw = ffmpeg("-i", f"file:{path}", "-vf", f"{BLENDER_RGB},format={layout}", "-f", "rawvideo", "-")
    return np.frombuffer(raw, np.uint16 if layout.endswith("le") else np.uint8).reshape(-1, *shape)


def everything(footage, longest_side=None):
    return np.stack(list(footage.read(range(1, footage.count + 1), longest_side)))


def describe(path):
    return subprocess.run([get_ffmpeg_exe(), "-nostdin", "-i", path], capture_output=True, text=True).stderr


def numbered(count):
    """64 x 32 frames that show their number, from 1, as eight stripes."""
    bits = np.unpackbits(np.arange(1, count + 1, dtype=np.uint8)[:, None], axis=1)
    return np.ascontiguousarray(
        np.broadcast_to(255 * bits.repeat(8, 1)[:, None, :, None], (count, 32, 64, 3))
    )


def numbers(frames):
    return [int(np.packbits(frame[16, 4::8, 1] > np.iinfo(frame.dtype).max // 2)[0]) for frame in frames]


def bars(height=32, width=64):
    """Eight flat colours that no turn or mirror maps to themselves."""
    colours = [(200, 40, 40), (40, 180, 60), (50, 60, 200), (220, 170, 140)]
    colours += [(30, 30, 30), (128, 128, 128), (230, 230, 230), (200, 190, 50)]
    rows, columns = np.arange(height) * 2 // height, np.arange(width) * 4 // width
    return np.array(colours, np.uint8).reshape(2, 4, 3)[rows][:, columns]


def patches(image):
    """The middle of each of `bars`, on a scale of 255."""
    height, width, _ = image.shape
    middles = image[height // 4 :: height // 2, width // 8 :: width // 4][:2, :4, :3]
    return middles * (255 / np.iinfo(image.dtype).max)


def linear(encoded):
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def in_display_p3(image):
    """The same uint8 sRGB colours, as Display P3 numbers."""
    matrix = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
    light = linear(image / 255) @ matrix.T
    encoded = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded).astype(np.uint8)


def display_p3_profile():
    """A minimal one, with sRGB in its name as Android's has."""

    def fixed(*values):
        return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))

    white = fixed(0.9642, 1, 0.8249)
    curve = b"para\0\0\0\0\0\3\0\0" + fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    tags = {
        b"rXYZ": b"XYZ \0\0\0\0" + fixed(0.51512, 0.2412, -0.00105),
        b"gXYZ": b"XYZ \0\0\0\0" + fixed(0.29198, 0.69225, 0.04189),
        b"bXYZ": b"XYZ \0\0\0\0" + fixed(0.1571, 0.06657, 0.78407),
        b"wtpt": b"XYZ \0\0\0\0" + white,
        b"cprt": b"text\0\0\0\0P3 gamut, sRGB curve\0\0\0\0",
    } | dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], curve)
    table, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, data in tags.items():
        table += struct.pack(">4sII", name, offset, len(data))
        offset += len(data)
    header = struct.pack(">I4xI12s12x4s28x12s48x", offset, 4 << 24, b"mntrRGB XYZ ", b"acsp", white)
    return header + table + b"".join(tags.values())


def save_frames(folder, frames, name="{}.png", **options):
    folder.mkdir()
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(folder / name.format(number), **options)
    return folder
