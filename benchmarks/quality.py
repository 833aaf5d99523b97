"""The scores of docs/quality.md.

python benchmarks/quality.py MEDIA TABLE [--model MODEL] [--mode MODE]

MEDIA is the tests' folder of `clips`, `portraits`, `london` and `london_turned`.
See readings.py for what to install.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from facecast.core.spec.job import Face, Job
from facecast.core.spec.parameters import AUTO
from facecast.media.pictures.stills import read_still
from facecast.motion.head import angles_between
from facecast.render.shot import Shot
from facecast.system.tuning import tune_process
from facecast.tracking.track import Track
from readings import HAPPY, Reading

sys.path.insert(0, str(Path(__file__).parents[1]))
from recipes.head.sitters import view_files
from recipes.london import sitter_files

FRAMES = 60
SPEECH = (
    ("nasa_curbeam.jpg", "grid_bbaf2n.mpg"),
    ("cc0_man_outdoor.png", "lp_crop_greenscreen_smile.mp4"),
    ("synthetic_older_man.jpg", "lp_crop_night_moving.mp4"),
    ("nasa_wilson.jpg", "lp_crop_frown_warm.mp4"),
    ("painting_mona_lisa.jpg", "grid_lwbsza.mpg"),
)
ACTING = (
    ("nasa_wilson.jpg", "mead_1080p_angry.mp4"),
    ("synthetic_smiling_man.jpg", "grid_bbaf2n.mpg"),
    ("nasa_collins.png", "mead_1080p_dark_skin.mp4"),
    ("nasa_curbeam.jpg", "mead_1080p_happy.mp4"),
    ("cc0_man_outdoor.png", "mead_1080p_disgust.mp4"),
)
UNSEEN_CLIPS = (
    "lp_720p_woman_still.mp4",
    "vrt_man_backlit.mp4",
    "ls_1080x1920_beard.mp4",
    "lp_crop_extreme_faces.mp4",
    "lp_phone_portrait_glasses.mp4",
    *(f"grid_{name}.mpg" for name in ("lbax4n", "swiz3n", "lbbc2a", "lrwp9a", "pwij3p")),
)
"""No constant was set by their scores."""
TURNING, TURNS = "intel_headturn_woman.gif", (15, 25)
SITTERS = 10
UNSEEN_AT_REST = ("016", "039", "101", "112", "134")
SWAPS = (("001", "032"), ("091", "120"), ("126", "062"), ("008", "070"), ("070", "141"), ("141", "024"))
"""Sitters who were kept out of all fitting: the person, and the actor."""
Rows = Iterator[tuple[str, dict[str, float]]]


def pair_scores(job: Job) -> dict[str, float]:
    shot, portrait = Shot(job), Reading.of(read_still(job.faces[0].portrait))
    frames = shot.frames[:FRAMES]
    both = zip(shot.inputs.footage.read(frames), shot.render(frames), strict=True)
    found = [(Reading.of(plate), Reading.of(frame.composite)) for plate, frame in both]
    found = [(actor, made) for actor, made in found if actor and made]
    changes = [
        [now.unexplained_change(before.picture) for before, now in zip(*step, strict=True)]
        for step in pairwise(found)
    ]
    return {
        "identity": np.mean([made.distance(portrait) for _, made in found[::8]]),
        "actor": np.mean([made.distance(actor) for actor, made in found[::8]]),
        "mood": np.mean([np.minimum(actor.emotions, made.emotions).sum() for actor, made in found[::3]]),
        "mouth": np.corrcoef([[each.mouth for each in pair] for pair in found], rowvar=False)[0, 1],
        "flicker": np.divide(*np.mean(changes, 0)[::-1]),
    }


def pairs(chosen: tuple[tuple[str, str], ...], media: Path, job: Job) -> Rows:
    for portrait, clip in chosen:
        yield (
            f"{portrait} on {clip}",
            pair_scores(_job(job, media / "portraits" / portrait, media / "clips" / clip)),
        )


def unseen(media: Path, job: Job) -> Rows:
    """Sitters who were kept out of all fitting: five smiling, and five at rest."""
    portraits = [smile for _, smile in sitter_files(media / "london", held_out=True)[SITTERS:]]
    portraits += [media / "london" / f"{who}_rest.jpg" for who in UNSEEN_AT_REST]
    for portrait, clip in zip(portraits, UNSEEN_CLIPS, strict=True):
        yield f"{portrait.name} on {clip}", pair_scores(_job(job, portrait, media / "clips" / clip))


def angles(media: Path, job: Job) -> Rows:
    """Each result's distance from a photograph of the person at the actor's angle, which it was not given."""
    for index, names in enumerate(SWAPS):
        person, actor = (view_files(media / "london" / f"{who}_rest.jpg")[0] for who in names)
        side, folder = 1 + index % 2, Path(tempfile.mkdtemp(dir=job.output))
        for path in {*person} - {person[side]}:
            shutil.copy(path, folder)
        cases = {"one": (person[0], side), "several": (folder, side), "half turned": (person[side], 0)}
        yield (
            " on ".join(names),
            {
                name: _reading(Shot(_job(job, portrait, actor[view])), 1).distance(
                    Reading.of(read_still(person[view]))
                )
                for name, (portrait, view) in cases.items()
            },
        )


def sitters(media: Path, job: Job) -> Rows:
    """Each sitter's smile on the next one at rest, against their own photograph at rest."""
    files = sitter_files(media / "london", held_out=True)[: SITTERS + 1]
    for (rest, smile), (other, _) in pairwise(files):
        made, real = _reading(Shot(_job(job, smile, other)), 1), Reading.of(read_still(rest))
        yield (
            smile.name,
            {"happier": made.emotions[HAPPY] - real.emotions[HAPPY], "identity": made.distance(real)},
        )


def turns(media: Path, job: Job) -> Rows:
    for name in dict(SPEECH + ACTING):
        path = media / "portraits" / name
        shot = Shot(replace(_job(job, path, media / "clips" / TURNING), mode="animate"))
        portrait, track = Reading.of(read_still(path)), Track(shot.inputs.analysis, AUTO)
        (reference,) = shot.signatures.describe()["faces"][0]["references"]
        poses = {frame: track.segment_at(frame).pose(frame) for frame in shot.frames if frame in track}
        yaws = {frame: angles_between(poses[reference], pose)[1] for frame, pose in poses.items()}
        scores = {}
        for side, sign in (("left", -1), ("right", 1)):
            frames = [frame for frame, yaw in yaws.items() if TURNS[0] <= sign * yaw <= TURNS[1]]
            readings = (Reading.of(frame.composite) for frame in shot.render(frames))
            scores[f"identity, {side}"] = np.mean([each.distance(portrait) for each in readings if each])
        yield name, scores


def controls(media: Path, job: Job) -> Rows:
    for path, _ in sitter_files(media / "london", held_out=True)[:SITTERS]:
        held = replace(_job(job, path, None), mode="animate", span=range(1, 2))
        shot, still, made = Shot(held), Reading.of(read_still(path)), {}
        for name, value in (("blink", 1.0), ("smile", 1.0), ("jaw", 1.0), ("yaw", 20.0)):
            shot.update(replace(held, faces=(Face(path, {name: value}),)))
            made[name] = _reading(shot, 1)
        scores = {
            "eyes left open": made["blink"].eyes / still.eyes,
            "happy": made["smile"].emotions[HAPPY],
            "mouth opened": made["jaw"].mouth - still.mouth,
            "turned": made["yaw"].yaw - still.yaw,
        }
        yield path.name, scores | {f"identity, {name}": each.distance(still) for name, each in made.items()}


def _job(job: Job, portrait: Path, driving: Path | None) -> Job:
    return replace(
        job, driving=driving, output=Path(tempfile.mkdtemp(dir=job.output)), faces=(Face(portrait),)
    )


def _reading(shot: Shot, frame: int) -> Reading:
    reading = Reading.of(next(shot.render([frame])).composite)
    assert reading, "dlib finds no face"
    return reading


TABLES = {"speech": partial(pairs, SPEECH), "acting": partial(pairs, ACTING)} | {
    table.__name__: table for table in (unseen, sitters, angles, turns, controls)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("media", type=Path)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--model", default="mesh")
    parser.add_argument("--mode", default="face-replace")
    options = parser.parse_args()
    tune_process()
    with tempfile.TemporaryDirectory() as scratch:
        rows = []
        for name, scores in TABLES[options.table](
            options.media, Job(None, Path(scratch), (), options.model, mode=options.mode)
        ):
            if not rows:
                print("", *scores, sep=" | ")
            rows.append([*scores.values()])
            print(name, *(f"{score:.2f}" for score in rows[-1]), sep=" | ", flush=True)
        print("Mean", *(f"{score:.3f}" for score in np.nanmean(rows, 0)), sep=" | ")
