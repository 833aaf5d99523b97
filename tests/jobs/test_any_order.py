"""Renders, trials, kills, paint, restores and cleans in any order lose no frame and no video unasked."""

import shutil
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
from facecast.core import provenance
from facecast.core.errors import FacecastError
from facecast.core.spec.job import Curve, Face, Job
from facecast.jobs.run import run
from facecast.media.video import mp4
from facecast.output.cleaning import clean
from facecast.output.folder import Output
from footage_kit import save_frames
from hypothesis import configuration, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from PIL import Image
from stand_in import Killed, colour, killed_at, standing_in

WHOLE = range(1, 5)
PAINT = 255
"""The blue of a painted frame's second pixel, whose red and green count the strokes. The first is left."""

LOOKS = st.fixed_dictionaries(
    # The curve changes only the last frame, so that versions share the others.
    {
        "feather": st.sampled_from([1.0, 2.0, 3.0]),
        "opacity": st.sampled_from([1.0, Curve((3, 4), (1.0, 0.5))]),
    }
)
PARTS = st.sampled_from([range(1, 2), range(1, 4), range(2, 4), range(3, 5)])
KILLS = st.integers(1, 60)
SOMETIMES = st.sampled_from([False, False, False, True])


def pixels(file):
    """What it was rendered as, and its paint or None."""
    first, second = map(tuple, np.asarray(Image.open(file))[0].tolist())
    return first, second if second[2] == PAINT else None


def dying(step):
    return killed_at(step, "rename", "replace", "unlink", "rmdir") if step else nullcontext()


class Folder(RuleBasedStateMachine):
    def __init__(self, footage):
        super().__init__()
        self.footage, self.root = footage, Path(tempfile.mkdtemp(dir=footage.parent))
        self.out, self.video = self.root / "out", self.root / "cut.mp4"
        self.strokes = 0
        self.owed = set()
        """The pictures that must be somewhere in the folder."""
        self.unfinished = set()
        """Those that were made by a job that has not given the folder its result."""
        self.filmed = None
        """The video's frames and its bytes."""

    def teardown(self):
        shutil.rmtree(self.root)

    def files(self, pattern="**/composite/0*.png"):
        return {file: pixels(file) for file in sorted(self.out.glob(pattern))}

    def pictures(self):
        return set(self.files().values())

    def front(self):
        Output(self.out)  # Any command first mends what a kill has left.
        return set(self.files("composite/0*.png").values())

    def render(self, look, kill=0, video=False, **options):
        job = Job(
            self.footage,
            self.out,
            (Face(Path("a.png"), look),),
            video=self.video if video else None,
            **options,
        )
        frames, before, summary = job.frames or job.span or WHOLE, self.pictures(), None
        is_less = video and self.filmed and not set(self.filmed[0]) <= set(frames)
        try:
            with suppress(Killed), dying(kill):
                summary = run(job)
        except FacecastError as fault:
            assert is_less and not job.overwrite and "--overwrite" in str(fault)
        if video and self.video.exists() and (job.overwrite or not is_less):
            made = self.video.read_bytes()
            assert not summary or made.count(b"frame") == len(frames)
            self.filmed = self.filmed if self.filmed and made == self.filmed[1] else (frames, made)
        self.unfinished |= self.pictures() - before
        self.owed |= self.pictures()
        if summary:
            shown = [pixels(summary.folder / f"composite/{number:06}.png") for number in frames]
            assert [made for made, _ in shown] == [colour(job, number) for number in frames]
            assert summary.painted == [
                number for number, (_, paint) in zip(frames, shown, strict=True) if paint
            ]
        # A finished job that is killed as it comes to the front may have arrived.
        span = {colour(job, number) for number in job.span or WHOLE}
        if span <= {made for made, _ in self.front()}:
            self.unfinished -= self.front()
        return summary

    @initialize(look=LOOKS, kill=st.just(0) | KILLS)
    def begin(self, look, kill):
        self.render(look, kill)

    @rule(look=LOOKS, video=st.booleans())
    def render_the_whole(self, look, video):
        assert self.render(look, video=video).folder == self.out

    @rule(look=LOOKS, kill=KILLS, video=SOMETIMES)
    def be_killed_rendering(self, look, kill, video):
        was_whole = len(self.front()) == len(WHOLE)
        self.render(look, kill, video)
        assert len(self.front()) == len(WHOLE) or not was_whole

    @rule(
        look=LOOKS,
        part=PARTS,
        kind=st.sampled_from(["frames", "span"]),
        video=st.booleans(),
        overwrite=SOMETIMES,
    )
    def render_a_trial(self, look, part, kind, video, overwrite):
        was_whole = len(self.front()) == len(WHOLE)
        self.render(look, video=video, overwrite=overwrite, **{kind: part})
        assert len(self.front()) == len(WHOLE) or overwrite or not was_whole

    @rule(index=st.integers(0, 30))
    def paint(self, index):
        if before := self.files():
            file = list(before)[index % len(before)]
            self.strokes += 1
            with Image.open(file) as picture:
                picture.putpixel((1, 0), (self.strokes, 0, PAINT))
                picture.save(file)
            assert self.files() == before | {file: (before[file][0], (self.strokes, 0, PAINT))}
            self.owed = self.pictures()
            self.unfinished &= self.owed

    @rule(index=st.none() | st.integers(0, 5), kill=st.just(0) | st.integers(1, 20))
    def restore(self, index, kill):
        versions, before = Output(self.out).versions(), self.front()
        chosen = None if index is None else versions[index % len(versions)]
        wanted = chosen and {pixels(file) for file in chosen.path.glob("composite/0*.png")}
        try:
            with suppress(Killed), dying(kill):
                Output(self.out).restore(chosen and f"v{chosen.number}")
        except FacecastError:
            assert self.front() == before and (chosen is None or not self.out.exists())
        else:
            assert chosen is None or self.front() in ([wanted, before] if kill else [wanted])

    @rule(everything=SOMETIMES, kill=st.just(0) | st.integers(1, 20))
    def clean(self, everything, kill):
        front, had_whole = self.front(), self.has_whole()
        with suppress(Killed, FacecastError), dying(kill):
            clean([self.out], [self.out], caches=True, everything=everything)
        painted = {picture for picture in self.owed if picture[1]}
        self.unfinished = set() if everything else self.unfinished
        assert self.front() == front and self.pictures() >= painted | self.unfinished
        if everything and not kill:
            assert self.pictures() == front | painted
        assert self.has_whole() or everything or not had_whole
        self.owed = self.pictures()

    def has_whole(self):
        return any(len([*folder.glob("0*.png")]) == len(WHOLE) for folder in self.out.glob("**/composite"))

    @invariant()
    def nothing_is_lost(self):
        assert self.owed <= self.pictures()
        assert not self.filmed or self.video.read_bytes() == self.filmed[1]


def test_nothing_is_lost_unasked(tmp_path, own_home, monkeypatch):
    def write_video(path, images, *_):
        path.write_bytes(b"".join(b"frame" + image.tobytes() for image in images) + provenance.MP4_BOX)

    monkeypatch.setattr(mp4, "write", write_video)
    configuration.set_hypothesis_home_dir(tmp_path / "hypothesis")
    footage = save_frames(tmp_path / "take", np.zeros((len(WHOLE), 16, 16, 3), np.uint8))
    quick = settings(max_examples=25, stateful_step_count=15, derandomize=True, database=None, deadline=None)
    with standing_in():
        run_state_machine_as_test(lambda: Folder(footage), settings=quick)
