"""Write docs/parameters.md from the tables of modes, models and parameters."""

import sys
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from engine.core.spec.models import MODELS  # noqa: E402
from engine.core.spec.modes import MODES  # noqa: E402
from engine.core.spec.parameters import TABLE, Parameter  # noqa: E402

PAGE = ROOT / "docs" / "parameters.md"
INTRODUCTION = """\
# Parameters

<!-- Generated from engine/spec/ by `python tools/parameters.py`. -->

Each face of a job has these settings. Give one as `--set NAME=VALUE` on the [command line](command-line.md),
under `settings:` in a job file, or in Blender's sidebar. A keyable one can change from frame to frame; the
others are fixed for the shot. A setting has no effect outside the modes and models in its last column.
"""
COLUMNS = ("Name", "In Blender", "Default", "Values", "Keyable", "Meaning", "Only with")


def page() -> str:
    lines = [INTRODUCTION]
    for title, table in (("Modes", MODES), ("Models", MODELS)):
        choices = [(f"`{row.name}`", row.label, row.summary) for row in table.values()]
        lines += _section(title, ("Name", "In Blender", "Meaning"), choices)
    for group, parameters in groupby(TABLE, lambda parameter: parameter.group):
        lines += _section(group, COLUMNS, map(_row, parameters))
    return "\n".join(lines)


def _section(title: str, columns: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> list[str]:
    table = [columns, ("---",) * len(columns), *rows]
    return [f"## {title}\n", *(f"| {' | '.join(row)} |" for row in table), ""]


def _row(parameter: Parameter) -> tuple[str, ...]:
    modes = tuple(mode.name for mode in MODES.values() if parameter.modes(mode))
    models = tuple(model.name for model in MODELS.values() if parameter.models(model))
    only = "; ".join(_names(some) for some in (modes, models) if some not in ((*MODES,), (*MODELS,)))
    keyable = "yes" if parameter.keyable else ""
    return (
        f"`{parameter.name}`",
        parameter.label,
        *_default_and_values(parameter),
        keyable,
        parameter.help,
        only,
    )


def _default_and_values(parameter: Parameter) -> tuple[str, str]:
    if parameter.choices:
        return f"`{parameter.default}`", _names(parameter.choices)
    if isinstance(parameter.default, bool):
        return f"`{str(parameter.default).lower()}`", _names(("true", "false"))
    if not parameter.limits:
        return "none", "a path" if parameter.name == "holdout" else "numbers, with commas"
    if parameter.keyable:
        return f"{parameter.default:g}", "{:g} to {:g}".format(*parameter.limits)
    return "`auto`", "`auto`, or a number from 1"


def _names(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
