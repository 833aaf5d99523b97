import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from blender_rig import ROOT, bpy_python
from facecast.core.errors import FacecastError
from facecast.media.opening import open_footage

WORKER = [sys.executable, "-m", "facecast.worker"]
PARENT = f"""
import subprocess, sys
worker = subprocess.Popen({WORKER!r}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
worker.stdin.write(sys.stdin.buffer.readline())
worker.stdin.flush()
worker.stdout.readline()
print(worker.pid, flush=True)
sys.stdin.read()
"""


def line(command, **arguments):
    return json.dumps({"command": command, "arguments": arguments}) + "\n"


def test_a_fault_is_a_reply_and_the_worker_goes_on(tmp_path, facecast_home):
    with subprocess.Popen(WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
        replies = []
        for request in (line("portrait_faces", path=str(tmp_path / "é.png"), folder="."), line("home")):
            print(request, end="", file=worker.stdin, flush=True)
            replies.append(json.loads(worker.stdout.readline()))
    assert "é.png" in replies[0]["error"]
    assert replies[1] == {"result": str(facecast_home)}
    assert worker.returncode == 0


def test_no_worker_outlives_a_parent_that_is_killed(tmp_path, sample_clip, sample_portrait):
    job = {"driving": str(sample_clip), "portrait": str(sample_portrait), "output": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", PARENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as parent:
        print(line("render", job=job), end="", file=parent.stdin, flush=True)
        worker = psutil.Process(int(parent.stdout.readline()))
        family = [worker, *worker.children(recursive=True)]
        parent.kill()
    _, alive = psutil.wait_procs(family, timeout=20)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert len(list(tmp_path.glob("composite/*"))) < open_footage(sample_clip).count


def first_replies(python, module, requests, count):
    """Of a worker that has only the standard library."""
    command, environment = [python, "-S", "-P", "-m", module], os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as worker:
        worker.stdin.write(requests.encode())
        worker.stdin.flush()
        return [json.loads(worker.stdout.readline()) for _ in range(count)]


def test_blenders_oldest_python_imports_all_of_the_core_and_runs_set_up(tmp_path):
    python, files = bpy_python("4.5"), (ROOT / "engine/core").rglob("[!_]*.py")
    modules = [".".join(file.relative_to(ROOT).with_suffix("").parts) for file in files]
    code = f"import sys, {', '.join(modules)}; assert sys.version_info[:2] == (3, 11)"
    subprocess.run([python, "-S", "-B", "-c", code], cwd=ROOT, check=True)

    (tmp_path / "runtime").mkdir()
    request = line("remove", environment=str(tmp_path / "runtime"))
    assert first_replies(python, "engine.core.setup", request, 2)[1] == {"result": None}
    assert not (tmp_path / "runtime").exists()


def test_an_own_python_that_will_not_do_says_why():
    (old,) = first_replies(bpy_python("4.5"), "engine.worker", line("home"), 1)
    assert "older than Python 3.14" in old["error"]
    report, bare = first_replies(sys.executable, "engine.worker", line("doctor") + line("probe", path="."), 2)
    assert report["result"]["Libraries"].startswith("Problem: ")
    assert "install Facecast's dependencies there" in bare["error"]


def test_a_blend_outside_blender_names_the_remedy(monkeypatch):
    monkeypatch.delenv("FACECAST_BLENDER", raising=False)
    with pytest.raises(FacecastError, match="blender -c facecast"):
        open_footage(Path(__file__).parent / "format-1.blend")
