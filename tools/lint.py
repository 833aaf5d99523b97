"""Run ruff on everything and mypy on the source, with the tools that `tools/test.py` installs."""

import os
import shutil
import tempfile
from pathlib import Path

from environments import ROOT, call, installer

EXTENSION = ("engine", "host", "operators", "panels")

if __name__ == "__main__":
    python = installer.interpreter(ROOT / ".venv")
    call(python, "-m", "ruff", "check")
    call(python, "-m", "ruff", "format", "--check")
    with tempfile.TemporaryDirectory() as scratch:
        # The clone's own name need not be a package's, so mypy reads a copy.
        package = Path(scratch, "extension")
        for folder in EXTENSION:
            shutil.copytree(ROOT / folder, package / folder)
        shutil.copy(ROOT / "__init__.py", package)
        call(python, "-m", "mypy", package)
        # The tools know the engine by its installed name too, and mypy cannot follow an editable install.
        shutil.copytree(ROOT / "engine", Path(scratch, "installed", "facecast"))
        os.environ["MYPYPATH"] = os.pathsep.join(map(str, (ROOT / "tools", Path(scratch, "installed"))))
        call(
            python,
            "-m",
            "mypy",
            "--explicit-package-bases",
            "--follow-imports=silent",
            "tools",
            "examples",
            "recipes",
        )
