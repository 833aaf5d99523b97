"""Windows refuses to rename or delete a file while a scanner or a viewer holds it."""

import errno
from pathlib import Path

import pytest
from facecast.core import files
from facecast.core.errors import FacecastError


@pytest.fixture
def held(monkeypatch):
    """Makes `Path.replace` fail so many times, and gives the list of the waits."""

    def hold(times, winerror=32):
        waits, replace = [], Path.replace

        def refusing(self, target):
            if len(waits) >= times:
                return replace(self, target)
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = winerror
            raise error

        monkeypatch.setattr(Path, "replace", refusing)
        monkeypatch.setattr(files.time, "sleep", waits.append)
        return waits

    return hold


@pytest.mark.parametrize("winerror", [5, 32])
def test_a_file_that_is_held_for_a_moment_is_waited_for(tmp_path, held, winerror):
    waits = held(3, winerror)
    with files.replacing(tmp_path / "frame.png") as partial:
        partial.write_text("new")
    assert ((tmp_path / "frame.png").read_text(), len(waits)) == ("new", 3)


@pytest.mark.parametrize(("winerror", "attempts"), [(32, len(files.WAITS)), (None, 0)])
def test_a_lasting_refusal_is_raised_and_leaves_the_old_file(tmp_path, held, winerror, attempts):
    (tmp_path / "frame.png").write_text("old")
    waits = held(100, winerror)
    with pytest.raises(PermissionError), files.replacing(tmp_path / "frame.png") as partial:
        partial.write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert len(waits) == attempts


@pytest.mark.parametrize(
    ("platform", "advice"), [("win32", "close any program"), ("linux", "check its perm")]
)
def test_a_refusal_gets_the_advice_of_its_system(monkeypatch, platform, advice):
    with monkeypatch.context() as patch, pytest.raises(FacecastError, match=f"at out.mp4: {advice}"):
        patch.setattr(files.sys, "platform", platform)
        with files.explained():
            raise PermissionError(errno.EACCES, "Access is denied", "out.mp4")
