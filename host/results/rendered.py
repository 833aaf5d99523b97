"""What a render gave a shot. Its composite remembers it, so it is saved, copied and undone with that."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ...engine.core.spec.ranges import from_pairs, joined, to_pairs, without
from ..compat import Strip
from ..strips import links, shots

Pairs = list[list[int]]


@dataclass(frozen=True)
class Rendered:
    """Frames are counted from the start of the source's media, so that no edit changes them."""

    version: str
    """Its folder within the shot's; empty for the shot's own."""
    digest: str
    """See `digests.of`."""
    first: int
    runs: Pairs
    """The files' numbers, frame by frame, as first and last of each rising run."""
    suffix: str
    size: list[int]
    direct: bool
    """Whether the engine read the strip's own file, whose encoding the result then shares."""
    in_plate: bool
    exposed: Pairs
    """Where someone who has a portrait shows their own face."""
    others: Pairs
    """Where someone who has none is in view."""
    painted: Pairs
    notes: list[str] = field(default_factory=list)
    blurred: Pairs = field(default_factory=list)
    """Where a face was lost, and is hidden."""

    @property
    def numbers(self) -> list[int]:
        return [number for run in from_pairs(self.runs) for number in run]

    @property
    def frames(self) -> range:
        return range(self.first, self.first + sum(map(len, from_pairs(self.runs))))

    def file_name(self, number: int, role: str = links.COMPOSITE) -> str:
        return f"{number:06}{self.suffix if role == links.COMPOSITE else '.png'}"

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    def after(self, earlier: "Rendered | None") -> "Rendered":
        """With the earlier render's frames that still hold, so that a trim can be taken back at once."""
        if earlier is None or (earlier.version, earlier.digest) != (self.version, self.digest):
            return self
        whole, *apart = joined([earlier.frames, self.frames])
        if apart:
            return self
        numbers = dict(zip(earlier.frames, earlier.numbers, strict=True))
        numbers |= zip(self.frames, self.numbers, strict=True)
        lists: dict[str, Any] = {}
        for name in ("exposed", "others", "painted", "blurred"):
            kept = (
                part for each in from_pairs(getattr(earlier, name)) for part in without(each, [self.frames])
            )
            lists[name] = to_pairs(joined([*kept, *from_pairs(getattr(self, name))]))
        return replace(self, first=whole.start, runs=in_runs([numbers[frame] for frame in whole]), **lists)


def in_runs(numbers: list[int]) -> Pairs:
    runs: Pairs = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def of(composite: Strip, which: str = "rendered") -> Rendered | None:
    """What it shows, or with "earlier" what it showed before. None for a result of Facecast 0.1."""
    data = links.memory(composite).get(which)
    return Rendered(**data) if data else None


def version_folder(result: Strip) -> Path:
    return shots.absolute(result.directory).parent


def shot_folder(composite: Strip) -> Path:
    rendered = of(composite)
    return shots.absolute(composite.directory).parents[len(Path(rendered.version if rendered else "").parts)]
