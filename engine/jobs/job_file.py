"""Job files: YAML or JSON, with paths relative to the file."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import yaml

from ..core.errors import FacecastError
from ..core.spec.job import Job
from ..core.spec.job_data import job_from_data
from ..media.audio import is_voice

HINTS = {
    "'\\t'": "indent with spaces, not tabs",
    "escape": "put a Windows path in single quotes",
    "```": "delete the lines of ``` that were copied with it",
}
PASTED = "the file has no-break spaces, as text from a web page may, so type its spaces again"
MERGE = "tag:yaml.org,2002:merge"
MAX_BYTES = 16_000_000
"""Ten sliders, keyed on every frame of an hour, take less."""
MAX_DEPTH = 20
"""Keyframes, the deepest part of a job, are at 6."""
MAX_VALUES = 2_000_000
"""With each alias counted in full. Those ten sliders make fewer."""
TOO_DEEP = f"is nested more than {MAX_DEPTH} deep, which no job is"
LONGEST_MESSAGE = 400


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text, so that a folder named 010 or 2025-06-01 is not taken for a number or a date."""

    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = self._values = self._deepest = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """A few lines of aliases can stand for billions of values, so they are counted as they are read."""
        event, before, outer = self.peek_event(), self._values, self._deepest
        values, depth = 1, 1
        if isinstance(event, yaml.AliasEvent) and event.anchor in self.anchors:
            # One whose extent is not yet known holds itself.
            values, depth = self._extents.get(self.anchors[event.anchor], (0, MAX_DEPTH))
        self._values, self._deepest = before + values, self._depth + depth
        if self._deepest > MAX_DEPTH or self._values > MAX_VALUES:
            problem = TOO_DEEP if self._deepest > MAX_DEPTH else f"holds more than {MAX_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=f"it {problem}", problem_mark=event.start_mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.MappingStartEvent):
            _check_names(node)
        if event.anchor:
            self._extents[node] = self._values - before, self._deepest - self._depth
        self._deepest = max(outer, self._deepest)
        return node


def _check_names(node: yaml.Node) -> None:
    seen = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise yaml.MarkedYAMLError(problem="a name must be plain text", problem_mark=key.start_mark)
        if key.value in seen:
            raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        seen.add(key.value)


for _tag in ("int", "float", "bool", "timestamp"):
    _TextLoader.add_constructor(
        f"tag:yaml.org,2002:{_tag}", _TextLoader.yaml_constructors["tag:yaml.org,2002:str"]
    )
_TextLoader.add_implicit_resolver(MERGE, re.compile("<<$"), ["<"])
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("(null|~|)$"), ["n", "~", ""])


def load_jobs(path: Path) -> list[Job]:
    """One job for each of the file's documents."""
    if not path.is_file():
        raise FacecastError(f"There is no job file at {path}: check the path")
    if path.stat().st_size > MAX_BYTES:
        raise FacecastError(
            f"{path} is over the {MAX_BYTES // 10**6} MB that a job file may have: check the path"
        )
    try:
        return [job_from_data(data, path.parent, is_voice) for data in _documents(path)]
    except json.JSONDecodeError as error:
        raise _fault(path, f", line {error.lineno}: {error.msg}: correct the JSON there") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        usual = PASTED if "\N{NO-BREAK SPACE}".encode() in path.read_bytes() else "correct the YAML there"
        remedy = next((hint for sign, hint in HINTS.items() if sign in str(error)), usual)
        raise _fault(path, f", line {line}: {error.problem}: {remedy}") from error
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise FacecastError(f"{path} is not UTF-8 text: save it as plain text in UTF-8") from error
    except RecursionError as error:
        raise FacecastError(f"{path} {TOO_DEEP}: correct the JSON") from error
    except FacecastError as error:
        raise _fault(path, f": {error}") from error


def _fault(path: Path, message: str) -> FacecastError:
    """`message` may quote a value of any length, and of many lines."""
    if len(message := " ".join(message.splitlines())) > LONGEST_MESSAGE:
        message = f"{message[: LONGEST_MESSAGE // 2]} ... {message[-LONGEST_MESSAGE // 2 :]}"
    return FacecastError(f"{path}{message}")


def _documents(path: Path) -> list[object]:
    text = path.read_bytes()
    if path.suffix.lower() == ".json" and text.strip():  # YAML would refuse its tabs.
        level = documents = [json.loads(text, object_pairs_hook=_without_repeats, parse_int=str)]
        for _ in range(MAX_DEPTH):
            level = [*chain.from_iterable(map(_inside, level))]
        if level:
            raise RecursionError
        return documents
    if documents := [data for data in yaml.load_all(text, _TextLoader) if data is not None]:
        return documents
    raise FacecastError("It holds no job: write its portrait, driving and output there, and save it")


def _inside(data: object) -> Iterable[object]:
    return data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise FacecastError(f"{key} is given twice: remove one")
    return dict(pairs)
