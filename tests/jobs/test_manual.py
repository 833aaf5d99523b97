"""The manual against the product."""

import re
import runpy
import shlex
import sys
from pathlib import Path

from facecast.cli import build_parser
from facecast.core.spec.job_data import JOB_KEYS
from facecast.jobs.job_file import load_jobs

ROOT = Path(__file__).parents[2]
COMMAND_LINE = (ROOT / "docs/command-line.md").read_text("utf-8")


def test_the_parameters_page_is_current(monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    tool = runpy.run_path(str(ROOT / "tools/parameters.py"))
    assert tool["PAGE"].read_text("utf-8") == tool["page"](), "run python tools/parameters.py"


def test_the_commands_shown_are_valid():
    commands = re.findall(r"^facecast (.+)", COMMAND_LINE, re.MULTILINE)
    assert len(commands) > 5
    for command in commands:
        assert build_parser().parse_args(shlex.split(command, comments=True)).run


def test_the_job_file_shown_loads_and_every_key_is_described(tmp_path):
    (tmp_path / "job.yaml").write_text(re.search(r"```yaml\n(.+?)```", COMMAND_LINE, re.DOTALL)[1])
    (job,) = load_jobs(tmp_path / "job.yaml")
    assert [face.value("opacity", 13) for face in job.faces] == [0.5, 0.5]
    assert [key for key in JOB_KEYS if f"`{key}`" not in COMMAND_LINE] == []
