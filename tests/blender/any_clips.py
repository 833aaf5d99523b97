"""More of the tiny clips, in the containers and codecs that editors are handed."""

from footage_kit import ffmpeg

H264 = ["-c:v", "libx264", "-crf", 12, "-pix_fmt", "yuv420p"]
MPEG2 = ["-c:v", "mpeg2video", "-q:v", 2, "-bf", 2, "-g", 6]
KINDS = {
    "ntsc.mkv": ("30000/1001", ["-vf", "loop=2:10", *H264]),
    "disc.mpg": (24, MPEG2),
    "broadcast.ts": (24, [*H264, "-g", 6]),
    "camera.mxf": (24, MPEG2),
    "h264.avi": (24, H264),
    "mjpeg.avi": (24, ["-c:v", "mjpeg", "-q:v", 2, "-pix_fmt", "yuvj422p"]),
    "12fps.mp4": (12, H264),
}


def add_clips(folder):
    for name, (rate, options) in KINDS.items():
        ffmpeg("-framerate", rate, "-i", folder / "frames/%d.png", *options, folder / name)
    keyed = ["-c:v", "libvpx-vp9", "-crf", 12, "-pix_fmt", "yuva420p", "-deadline", "realtime"]
    ffmpeg("-framerate", 24, "-i", folder / "alpha/%d.png", *keyed, folder / "keyed.webm")
    for name in ("beep.wav", "beep.mov"):
        ffmpeg(
            "-f",
            "lavfi",
            "-i",
            "aevalsrc='sin(6000*t)*gte(t,0.25)':s=48000:d=1",
            "-c:a",
            "pcm_s16le",
            folder / name,
        )
    for name in ("beep.webm", "beep.mp4"):
        ffmpeg("-i", folder / "beep.wav", folder / name)
    mixes = {"inverted.mov": "stereo|c0=c0|c1=-1*c0"}
    for channels, layout in ((3, "2.1"), (12, "7.1.4")):
        mixes |= {f"last-of-{channels}.{kind}": f"{layout}|c{channels - 1}=c0" for kind in ("wav", "mov")}
    for name, mix in mixes.items():
        ffmpeg("-i", folder / "beep.wav", "-af", f"pan={mix}", "-c:a", "pcm_s16le", folder / name)
    ffmpeg("-display_hflip", "-i", folder / "30fps.mp4", "-c", "copy", folder / "mirrored.mp4")
