"""What a voice costs a render, and how closely it follows real speakers' lips.

python benchmarks/voice.py speed SOUND           SOUND is repeated to fill an hour
python benchmarks/voice.py speakers CLIP...      the shipped weights against our tracker
python benchmarks/voice.py left-out CLIP...      each speaker, with the articulation fitted to the others
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from facecast.motion.speech.model import load_model
from facecast.motion.speech.voice import FRAME, Voice
from facecast.system.store import speech_model
from imageio_ffmpeg import get_ffmpeg_exe

sys.path.insert(0, str(Path(__file__).parents[1]))
from recipes.speech.fitting import fit_articulation
from recipes.speech.speakers import Speaker, track_speaker

HOUR, RENDERED = 3600, 60
LAGS = range(-5, 6)


def perform(voice: Voice, start: float, frames: int) -> float:
    """The seconds taken to give every control for so many frames."""
    began = time.perf_counter()
    for seconds in start + np.arange(frames) * FRAME:
        voice.lips(seconds)
        voice.idle(seconds)
    return time.perf_counter() - began


def speed(sound: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        once, hour = Path(scratch, "once.mp3"), Path(scratch, "hour.mp3")
        ffmpeg = [get_ffmpeg_exe(), "-v", "error"]
        subprocess.run([*ffmpeg, "-i", sound, "-vn", "-b:a", "128k", once], check=True)
        subprocess.run(
            [*ffmpeg, "-stream_loop", "-1", "-i", once, "-t", str(HOUR), "-c", "copy", hour], check=True
        )
        began = time.perf_counter()
        short = Voice(sound)
        taken = (
            time.perf_counter()
            - began
            + perform(short, short.start, round((short.end - short.start) / FRAME))
        )
        print(f"The sound of {short.end - short.start:.1f} s, with loading the model: {taken:.2f} s")
        for threads in (2, 1):
            torch.set_num_threads(threads)
            voice = Voice(hour)
            preview = perform(voice, HOUR * 0.9, 1)
            share = perform(voice, HOUR / 2, round(RENDERED / FRAME)) / RENDERED
            print(f"{threads} threads: one frame {preview:.2f} s; a render {share:.3f} of its length")


def follow(speaker: Speaker) -> float:
    voice = Voice(speaker.path)
    jaw, pucker = np.array([list(voice.lips(at, speaker.duration).values()) for at in speaker.seconds]).T
    by_lag = [np.corrcoef(np.roll(jaw.clip(0), -lag), speaker.lips[:, 0])[0, 1] for lag in LAGS]
    rounding = np.corrcoef(pucker, speaker.lips[:, 1])[0, 1]
    in_step, late = by_lag[LAGS.index(0)], LAGS[np.argmax(by_lag)]
    print(f"{speaker.path.name}: jaw {in_step:.2f}, pucker {rounding:.2f}; best at {late:+} frames")
    return in_step


def main(command: str, *names: str) -> None:
    if command == "speed":
        speed(Path(names[0]))
        return
    speakers, model, correlations = (
        [track_speaker(Path(name)) for name in names],
        load_model(speech_model()),
        [],
    )
    for speaker in speakers:
        if command == "left-out":
            model.head.articulation = fit_articulation(
                model, [other for other in speakers if other is not speaker]
            )
        correlations.append(follow(speaker))
    print(f"mean {np.mean(correlations):.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("speed", "speakers", "left-out"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
