"""Job files: YAML or JSON, with paths relative to the file."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

import yaml

from ..errors import FacecastError
from .job import Job
from .job_data import job_from_data

HINTS = {"'\\t'": "indent with spaces, not tabs", "escape": "put a Windows path in single quotes"}
MERGE = "tag:yaml.org,2002:merge"


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text, so that a folder named 010 or 2025-06-01 is not taken for a number or a date."""

    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_TextLoader.add_implicit_resolver(MERGE, re.compile("<<$"), ["<"])
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("(null|~|)$"), ["n", "~", ""])


def load_jobs(path: Path) -> list[Job]:
    """One job for each of the file's documents."""
    if not path.is_file():
        raise FacecastError(f"There is no job file at {path}: check the path")
    try:
        return [job_from_data(data, path.parent) for data in _documents(path) or [{}]]
    except json.JSONDecodeError as error:
        raise FacecastError(f"{path}, line {error.lineno}: {error.msg}: correct the JSON there") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = next((hint for sign, hint in HINTS.items() if sign in str(error)), "correct the YAML there")
        raise FacecastError(f"{path}, line {line}: {error.problem}: {remedy}") from error
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise FacecastError(f"{path} is not UTF-8 text: save it as plain text in UTF-8") from error
    except FacecastError as error:
        raise FacecastError(f"{path}: {error}") from error


def _documents(path: Path) -> list[object]:
    if path.suffix.lower() == ".json":  # YAML would refuse its tabs.
        return [json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)]
    return [data for data in yaml.load_all(path.read_bytes(), _TextLoader) if data is not None]


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise FacecastError(f"{key} is given twice: remove one")
    return dict(pairs)
