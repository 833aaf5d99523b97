"""Rules that hold for the source as a whole."""

import ast
import graphlib
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [path for name in ("engine", "host", "operators", "panels") for path in (ROOT / name).rglob("*.py")]
FOLDERS = (
    *("core", "system", "imaging", "media", "face", "tracking", "output", "motion", "models"),
    *("compositing", "render", "jobs", "training", "cli", "worker"),
)


def imports(path):
    """The project's modules that a file imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for module in (base, *(base / alias.name for alias in node.names)):
                if module.with_suffix(".py").is_file():
                    yield module.with_suffix(".py")


def test_each_folder_imports_only_from_those_before_it():
    engine = ROOT / "engine"
    assert {path.parent.name for path in engine.glob("*/__init__.py")} == set(FOLDERS)
    for rank, folder in enumerate(FOLDERS):
        later = {engine / name for name in FOLDERS[rank + 1 :]}
        for path in (engine / folder).rglob("*.py"):
            assert not [module for module in imports(path) if later & set(module.parents)], path


def test_blender_imports_only_the_engines_core():
    inside = (path for path in SOURCES if not path.is_relative_to(ROOT / "engine"))
    used = {module for path in inside for module in imports(path) if module.is_relative_to(ROOT / "engine")}
    assert {module.relative_to(ROOT).parts[1] for module in used} == {"core"}


def test_no_two_classes_of_the_engine_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in (ROOT / "engine").rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_no_modules_import_one_another_in_a_circle():
    graph = {path: set(imports(path)) for path in SOURCES}
    assert sum(map(len, graph.values())) > 500
    graphlib.TopologicalSorter(graph).prepare()


def test_the_benchmarks_tools_and_recipes_import_names_that_exist():
    """The tests do not run them, so nothing else would tell."""
    for path in (path for name in ("benchmarks", "tools", "recipes") for path in (ROOT / name).rglob("*.py")):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("facecast"):
                exec(ast.unparse(node), {})


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    folders = (path.parent.relative_to(ROOT / "engine") for path in (ROOT / "engine").rglob("__init__.py"))
    assert sorted(listed) == sorted(".".join(("facecast", *folder.parts)) for folder in folders)


def test_rendering_as_a_library_leaves_the_process_as_it_was(tmp_path, sample_clip, sample_portrait):
    script = """
import os, sys, cv2, torch
from pathlib import Path
from PIL import Image
def state():
    return (os.environ.get("OMP_WAIT_POLICY"), sys.getswitchinterval(), cv2.getNumThreads(),
            torch.get_num_threads(), Image.MAX_IMAGE_PIXELS)
torch.set_num_threads(8)
before = state()
from facecast.render.shot import Shot
from facecast.core.spec.job import Face, Job
clip, portrait, output = map(Path, sys.argv[1:])
list(Shot(Job(clip, output, (Face(portrait),), span=range(1, 4))).render([2]))
assert state() == before, (state(), before)
"""
    subprocess.run([sys.executable, "-c", script, sample_clip, sample_portrait, tmp_path], check=True)
