"""Set-up installs only wheels, and only the pinned versions."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

from facecast.core.setup import installer, machine
from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

INDEX = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/")
OLDEST_SYSTEMS = {
    "macOS": list(tags.mac_platforms((machine.OLDEST_MACOS, 0), "arm64")),
    "Windows": ["win_amd64"],
    **{
        f"Linux on {processor}": [
            f"manylinux2014_{processor}",
            *(f"manylinux_2_{minor}_{processor}" for minor in range(machine.OLDEST_GLIBC[1] + 1)),
        ]
        for processor in ("x86_64", "aarch64")
    },
}
ONLY_FOR_TRAINING = ["face-recognition-models"]


def systems_without_a_wheel(pin):
    with urlopen(f"{INDEX}/{canonicalize_name(pin.name)}/", timeout=60) as page:
        wheels = map(parse_wheel_filename, re.findall(r">\s*([^<>\s]+\.whl)\s*<", page.read().decode()))
    built = {tag for _, version, _, own in wheels if version in pin.specifier for tag in own}
    return [
        f"{pin} for Python 3.{minor} on {system}"
        for system, platforms in OLDEST_SYSTEMS.items()
        for minor in (11, 13)
        if built.isdisjoint(tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms))
        and built.isdisjoint(tags.compatible_tags((3, minor), f"cp3{minor}", platforms))
    ]


def test_each_pin_has_a_wheel_for_every_system_that_set_up_accepts():
    pins = [pin for pin in map(Requirement, installer.pins()) if pin.name not in ONLY_FOR_TRAINING]
    with ThreadPoolExecutor(8) as pool:
        assert [gap for gaps in pool.map(systems_without_a_wheel, pins) for gap in gaps] == []
