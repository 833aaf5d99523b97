"""Set Up installs only wheels, and only the locked versions."""

import platform
import tomllib
from importlib import metadata

from facecast.core.setup import lock, machine
from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename

OLDEST_SYSTEMS = {
    ("darwin", "arm64"): list(tags.mac_platforms((machine.OLDEST_MACOS, 0), "arm64")),
    ("win32", "AMD64"): ["win_amd64"],
    **{
        ("linux", processor): [
            f"manylinux2014_{processor}",
            *(f"manylinux_2_{minor}_{processor}" for minor in range(machine.OLDEST_GLIBC[1] + 1)),
        ]
        for processor in ("x86_64", "aarch64")
    },
}
FOR_CUDA = ("nvidia", "cuda", "triton")
"""Only PyPI's torch for Linux needs these."""
PINS = list(map(Requirement, lock.pins()))


def test_all_that_set_up_installs_is_pinned_to_what_the_tests_run_on():
    pinned = {pin.name: pin.specifier for pin in PINS if not pin.marker or pin.marker.evaluate()}
    waiting, needed = [*lock.project()["dependencies"]], set()
    for requirement in map(Requirement, waiting):
        name, marker = canonicalize_name(requirement.name), requirement.marker
        if name not in needed and (not marker or marker.evaluate()):
            needed.add(name)
            waiting += metadata.requires(name) or ()
    assert len(needed) > 25
    for name in needed:
        assert metadata.version(name) in pinned[name], name
        assert platform.python_version() in SpecifierSet(
            metadata.metadata(name).get("Requires-Python", "")
        ), name


def test_a_new_tool_or_extra_leaves_the_engine_ready():
    assert {pin.name for pin in PINS}.isdisjoint({"ruff", "mypy", "pytest", "uv", "distributed", "openvino"})


def test_each_pin_has_a_wheel_for_every_system_that_set_up_accepts():
    packages = tomllib.loads((lock.ROOT / "uv.lock").read_text("utf-8"))["package"]
    wheels = {(each["name"], each["version"]): each.get("wheels", ()) for each in packages}
    python = tuple(map(int, lock.python_version().split(".")))
    abi, lacking = "cp{}{}".format(*python), []
    for pin in (*PINS, Requirement(f"uv=={lock.version('uv')}")):
        files = wheels[pin.name, str(pin.specifier).lstrip("=")]
        built = {tag for file in files for tag in parse_wheel_filename(file["url"].rpartition("/")[2])[3]}
        for (system, processor), platforms in OLDEST_SYSTEMS.items():
            if pin.marker and not pin.marker.evaluate(
                {"sys_platform": system, "platform_machine": processor}
            ):
                continue
            usable = [
                *tags.cpython_tags(python, [abi], platforms),
                *tags.compatible_tags(python, abi, platforms),
            ]
            if built.isdisjoint(usable) and (system == "linux" or not pin.name.startswith(FOR_CUDA)):
                lacking.append((str(pin), system, processor))
    assert lacking == []


def test_the_project_requires_the_python_that_set_up_installs():
    assert lock.project()["requires-python"] == f"=={lock.python_version()}.*"
