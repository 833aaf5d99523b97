"""Clips made by the `mesh` model: any face with anyone's expression, and the true flow as a teacher."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ...core.errors import FacecastError
from ...core.progress import Progress
from ...face.pose import LEFT_TEMPLE, RIGHT_TEMPLE, head_pose, shape_of
from ...face.reconstruction import Reconstruction
from ...face.skull import NECK_TOP
from ...face.topology import LOWER_LIP, MESH_POINTS, MOUTH, OUTLINE, RIGID, UPPER_LIP
from ...imaging.geometry import Similarity, as_complex, smoothstep, unit_square
from ...imaging.pixels import look_up
from ...imaging.raster import fill_outline, interpolate_triangles
from ...media.fingerprints import fingerprint_files
from ...media.opening import open_footage
from ...media.pictures.stills import SUFFIXES
from ...models.mesh.surface import Surface
from ...motion.head import HeadMotion
from ...motion.retargeting import Expression, OnOwnHead, Shares
from ...system import assets
from ...tracking.detectors.faces import find_faces
from ...tracking.detectors.lite import model_input, run_model
from ..config import TrainingConfig
from ..data.cache import StoredClip, cached
from ..data.clips import Clip, Window, face_width, read_frames, visible_files
from ..data.samples import TEACHER_SIZE, People, cell_centres, pick_clip, pick_run

LENGTH = 8
CANDIDATES = 4
MOVE = (0.12, 0.2, 0.12, 0.15, 0.08, 0.03, 0.03)
"""Deviations of the head's pitch, yaw and roll, and the body's x, y (in face widths), log size and lean."""
SHOULDERS = (1.15, 0.65)
"""The heights in the head's frame between which a point comes to follow the head."""
MATTE_SIZE, DEPTH_SIZE = 256, 64
EXPRESSION = (0.9, 1.7)


def synthesise(
    people: People, config: TrainingConfig, size: int, cache: Path, progress: Progress
) -> list[StoredClip]:
    """The synthetic clips, each made from one picture: a frame of the clips, or one of the portraits."""
    stills = _stills(Path(config.portraits)) if config.portraits else []

    def make() -> Iterator[Clip]:
        random = np.random.default_rng(config.seed)
        portraits = [clip for path in stills for clip in _faces_in(path, size)]
        for done in range(1, config.synthetic_clips + 1):
            choice = random.integers(len(portraits) + len(people))
            if choice < len(portraits):
                portrait = portraits[choice]
            else:
                stored = pick_clip(people, random)
                portrait = stored.read(pick_run(stored, 1, random))
            actors = (pick_clip(people, random) for _ in range(CANDIDATES))
            takes = [actor.read(pick_run(actor, LENGTH, random, step=2)) for actor in actors]
            liveliest = max(takes, key=lambda take: np.std([_gap(shape_of(face)) for face in take.faces]))
            yield perform(CutOut(portrait, random), liveliest, random)
            progress("Synthesising", done, config.synthetic_clips)

    sources = [clip.path.parent.name for clips in people for clip in clips]
    return cached(cache, (sources, fingerprint_files(stills), config.synthetic_clips, config.seed), make)


def _stills(folder: Path) -> list[Path]:
    stills = [path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES]
    if not stills:
        raise FacecastError(f"There are no portraits in {folder}: check the path, or leave portraits out")
    return stills


def _faces_in(path: Path, size: int) -> list[Clip]:
    image = next(read_frames(open_footage(path)))
    return [Window(image, face, size).clip for face in find_faces(image)]


class CutOut:
    """A portrait's person, cut out and set before a background that stays still."""

    def __init__(self, portrait: Clip, random: np.random.Generator) -> None:
        size, self.face = len(portrait.frames[0]), portrait.faces[0].astype(np.float64)
        self._background = _scenery(size, random)
        self._depths = _depths(self.face, size, random.uniform(0, 0.2))
        self.surface = Surface(self.face)
        self._matte = _person(portrait.frames[0], self.face)
        self.image = _over(portrait.frames[0], self._background, self._matte)

    def pose(self, expression: Expression, move: np.ndarray) -> Clip:
        """One frame. `move` is the head's rotation vector, then the body's shift, log size and lean."""
        own, size = self.surface.pose, len(self.image)
        corners, values = self.surface.deform(expression, HeadMotion(own, Similarity()))
        origins = (corners + values[..., :2]).astype(np.float32)
        depths = look_up(self._depths, origins * (DEPTH_SIZE / size))
        corners = self._moved(np.dstack([corners, depths]), move)[..., :2]
        flow = _flow(corners, origins - corners, size)
        posed = self._moved(own.place(expression.shape), move)
        image, matte = (look_up(layer, flow) for layer in (self.image, self._matte))
        # The portrait's own teeth serve until the mouth opens much wider.
        opened = fill_outline(posed[MOUTH, :2], size, size) * float(
            smoothstep(_gap(self.face) / _gap(posed), 0.7, 0.4)
        )
        image = _over(_over(self._mouth(posed), image, opened), self._background, matte)

        # What the person uncovers is best filled by the background beside them, which their own flow brings.
        carried = np.maximum(matte, self._matte) > 0.05
        offsets = (2 * flow / size - 1 - cell_centres(size)) * carried[..., None]
        truth = np.dstack([offsets, 1 - opened]).astype(np.float32)
        return Clip([image], [posed], [cv2.resize(truth, (TEACHER_SIZE,) * 2, interpolation=cv2.INTER_AREA)])

    def _moved(self, points: np.ndarray, move: np.ndarray) -> np.ndarray:
        """(..., 3) points with the head turned about the neck, and then the whole body swayed."""
        own = self.surface.pose
        neck, turn = own.place(NECK_TOP), own.rotation @ cv2.Rodrigues(move[:3])[0] @ own.rotation.T
        follows = smoothstep(own.remove(points)[..., 1:2], *SHOULDERS)
        turned = points + follows * (points - neck) @ (turn - np.eye(3)).T
        spin, centre = np.exp(complex(*move[5:])), complex(*neck[:2])
        turned[..., :2] = Similarity(spin, centre + own.scale * complex(*move[3:5]) - spin * centre)(turned)
        return turned

    def _mouth(self, posed: np.ndarray) -> np.ndarray:
        """Upper teeth over a dark hollow, in the portrait's light.

        `mesh` would show the actor's mouth, but a network that cannot see it would learn only their blur.
        """
        size, lip = len(self.image), posed[UPPER_LIP]
        level = Similarity.fit(lip[[0, -1]], np.array([[-1, 0], [1, 0]]))
        along, below = np.moveaxis(level(unit_square(size)(cell_centres(size))), -1, 0)
        depth = (below - np.interp(along, *level(lip).T)) / level.scale / self.surface.pose.scale
        teeth = (
            smoothstep(depth, 0.07, 0.05)
            * smoothstep(depth, -0.012, 0.012)
            * smoothstep(np.abs(along), 1, 0.4)
        )
        x, y = self.face[RIGID, :2].astype(int).clip(0, size - 1).T
        skin = np.median(self.image[y, x], axis=0)
        hollow, enamel = skin * (0.32, 0.2, 0.22), 0.45 * skin + 0.55 * skin.max() + 10
        return (hollow + teeth[..., None] * (enamel - hollow)).clip(0, 255).astype(np.uint8)


def perform(person: CutOut, actor: Clip, random: np.random.Generator) -> Clip:
    """The person at rest, then with each of the actor's expressions as it makes a random move."""
    shapes = [shape_of(face) for face in actor.faces]
    retarget = OnOwnHead(Reconstruction([person.face]), person.face, np.array(actor.faces), actor.faces[0])
    strength = random.uniform(*EXPRESSION)
    start, end = random.uniform(0.2, 1.3) * random.normal(0, MOVE, (2, len(MOVE)))
    moves = np.linspace(start, end, len(shapes))
    clip = Clip([person.image], [person.face], [np.tile([0.0, 0, 1], (TEACHER_SIZE, TEACHER_SIZE, 1))])
    for shape, move in zip(shapes, moves, strict=True):
        made = person.pose(
            retarget(np.array([shape, shape]), head_pose(actor.faces[0]).rotation[2], strength, Shares(1, 0)),
            move,
        )
        clip = Clip(clip.frames + made.frames, clip.faces + made.faces, clip.teacher + made.teacher)
    return clip


def _person(image: np.ndarray, face: np.ndarray) -> np.ndarray:
    """The person's matte: (H, W) float32 in 0..1."""
    seen = run_model(assets.PERSON_MATTE, model_input(image, unit_square(len(image)), MATTE_SIZE))[0]
    matte = smoothstep(cv2.resize(seen, image.shape[:2]), 0.3, 0.7)
    return np.maximum(matte, fill_outline(face[OUTLINE, :2], *image.shape[:2])).astype(np.float32)


def _depths(face: np.ndarray, size: int, skull: float) -> np.ndarray:
    """The face's own depth, and around it that of the skull, `skull` face widths behind the temples.

    `mesh` flattens a head, which hides smears but would teach the wrong parallax between face and hair.
    """
    places = unit_square(size)(cell_centres(DEPTH_SIZE))
    distances = np.abs(as_complex(places)[..., None] - as_complex(face[:MESH_POINTS])) / face_width(face)
    nearest = face[distances.argmin(-1), 2]
    behind = face[[LEFT_TEMPLE, RIGHT_TEMPLE], 2].mean() + skull * face_width(face)
    depths = nearest + smoothstep(distances.min(-1), 0.05, 0.25) * (behind - nearest)
    return cv2.GaussianBlur(depths.astype(np.float32), (0, 0), 0.7)


def _scenery(size: int, random: np.random.Generator) -> np.ndarray:
    """Overlapping boxes, from plain to busy and from sharp to blurred."""
    base, contrast = random.uniform(20, 235) + random.normal(0, 25, 3), random.uniform(0, 70)
    scenery = np.tile(base, (size, size, 1))
    for _ in range(random.integers(40)):
        box = (
            random.uniform(0, size, 2).tolist(),
            random.exponential(size / 5, 2).tolist(),
            random.choice([0, random.uniform(0, 90)]),
        )
        colour = base + contrast * (random.normal() + random.normal(0, 0.3, 3))
        cv2.fillConvexPoly(scenery, cv2.boxPoints(box).astype(np.int32), colour.tolist())
    return cv2.GaussianBlur(scenery, (0, 0), random.uniform(0.6, 3)).clip(0, 255).astype(np.uint8)


def _over(top: np.ndarray, bottom: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(top, bottom, alpha, 1 - alpha)


def _flow(corners: np.ndarray, offsets: np.ndarray, size: int) -> np.ndarray:
    """(size, size, 2): the portrait pixel that each pixel comes from."""
    field = interpolate_triangles(corners, offsets, size, size)
    return (field.transpose(1, 2, 0) + unit_square(size)(cell_centres(size))).astype(np.float32, order="C")


def _gap(face: np.ndarray) -> np.ndarray:
    return np.linalg.norm(face[LOWER_LIP, :2] - face[UPPER_LIP, :2], axis=1).mean() + 0.1
