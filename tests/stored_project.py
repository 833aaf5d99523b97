"""A project as Facecast 0.1.0 left it at /project. Its pictures are cartoons, drawn with OpenCV's ellipses.

take.mp4 has three frames of two faces, the smaller on the left. job.yaml and the strip in edit.blend each
put portrait.png on face 2, and home/ holds the history of both. The pictures inside the two cached analyses
were set to 0, to keep the archive small. Standard library only: Blender uses this too.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

ARCHIVE = Path(__file__).parent / "jobs" / "stored" / "project-0.1.0.tar.xz"


def unpack(folder):
    """The history names files in full, so it is told where they are now."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    with closing(sqlite3.connect(folder / "home" / "history.sqlite")) as history, history:
        history.execute("UPDATE jobs SET job = replace(job, '\"/project', ?)", [json.dumps(str(folder))[:-1]])
    return folder
