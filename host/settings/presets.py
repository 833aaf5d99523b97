"""Named sets of a shot's Motion, Mask and Blend settings, and copying settings between strips."""

import json
from pathlib import Path

from ...engine.core.spec.parameters import DIRECT, KEYABLE, TABLE, Value
from .. import rna
from ..compat import Strip
from ..process import runtime
from ..strips import keyframes, links
from .properties import keyable_name, slot

BUILT_IN: dict[str, dict[str, Value]] = {
    "Default": {},
    "Subtle": {"expression": 0.7, "hull_shrink": 0.75, "hull_feather": 9.0, "opacity": 0.85},
    "Actor's Eyes and Mouth": {"keep_eyes": 1.0, "keep_mouth": 1.0},
    "Fast Action": {"ema_alpha": 1.0, "deflicker": 0.5},
    "No Finishing": {"detail": 0.0, "relight": 0.0, "grain": 0.0, "deflicker": 0.0, "keep_occluders": 0.0},
}
_PER_SHOT = {"face", "same_faces", "portrait_face", "reference", "holdout", "extend"}
_PARAMETERS = [
    parameter for parameter in TABLE if parameter.name not in _PER_SHOT and parameter not in DIRECT
]


def _file() -> Path:
    return runtime.user_folder("presets.json")


def saved() -> dict[str, dict[str, Value]]:
    return json.loads(_file().read_text()) if _file().exists() else {}


def _store(presets: dict[str, dict[str, Value]]) -> None:
    _file().parent.mkdir(parents=True, exist_ok=True)
    _file().write_text(json.dumps(presets, indent=1))


def save(strip: Strip, name: str, index: int) -> None:
    _store(saved() | {name: {p.name: getattr(*slot(strip, p.name, index)) for p in _PARAMETERS}})


def remove(name: str) -> None:
    _store({other: values for other, values in saved().items() if other != name})


def apply(strip: Strip, name: str, index: int) -> None:
    values = (BUILT_IN | saved())[name]
    for parameter in _PARAMETERS:
        setattr(*slot(strip, parameter.name, index), values.get(parameter.name, parameter.default))


def copy(source: Strip, target: Strip) -> None:
    """All but what points into the source's own footage. Keyframes keep their distance from the cut."""
    rna.copy(
        source.facecast,
        target.facecast,
        skip={
            "link",
            "more_faces",
            "face",
            "same_faces",
            "reference",
            "holdout",
            "performance",
            "baked",
            "use_original",
        },
    )
    is_baked = source.facecast.baked or target.facecast.baked  # Those controls state one take's performance.
    names = [keyable_name(parameter.name) for parameter in KEYABLE if not (is_baked and parameter in DIRECT)]
    for name in names:
        setattr(target, name, getattr(source, name))
        keyframes.copy(source, target, name)
    keyframes.shift(target, links.cut(target).start - links.cut(source).start, tuple(names))
