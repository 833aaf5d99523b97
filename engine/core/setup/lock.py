"""The versions that Facecast is tested with, from pyproject.toml, .python-version and uv.lock."""

import tomllib
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[3]
"""The extension's folder."""


def project() -> dict:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def python_version() -> str:
    return (ROOT / ".python-version").read_text(encoding="utf-8").strip()


def version(name: str) -> str:
    return next(package["version"] for package in _packages() if package["name"] == name)


@cache
def pins() -> list[str]:
    """Constraints for pip on all that the engine needs. Extras and the project's tools are left out."""
    needed, found = [{"name": "facecast"}], set()
    for wanted in needed:
        for package in (package for package in _packages() if package["name"] == wanted["name"]):
            extras = [package["optional-dependencies"][extra] for extra in wanted.get("extra", ())]
            needed += [
                each
                for own in (package.get("dependencies", ()), *extras)
                for each in own
                if each not in needed
            ]
            systems = " or ".join(f"({marker})" for marker in package.get("resolution-markers", ()))
            found.add(f"{package['name']}=={package['version']}" + (systems and f"; {systems}"))
    return sorted(pin for pin in found if not pin.startswith("facecast=="))


@cache
def _packages() -> list[dict]:
    return tomllib.loads((ROOT / "uv.lock").read_text(encoding="utf-8"))["package"]
