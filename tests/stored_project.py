"""Projects as two releases left them at /project. The pictures are cartoons, drawn with OpenCV's ellipses.

take.mp4 has three frames of two faces, the smaller on the left. job.yaml and the strip in edit.blend each
put portrait.png on face 2, and home/ holds the history of both. Standard library only: Blender uses this too.

In 0.1.0's, the pictures inside the two cached analyses were set to 0, to keep the archive small.

In 0.2.0's, out/ was rendered at an opacity of 0.5, of 1, and keyed as in job.yaml, which shares hard links
with the one before; then frames 1-2 at 0.2. killed-early/ and killed-late/ held the first two when
`facecast restore` was killed, as it moved the one out and the other in. The strip was rendered at 0.3, saved
as first.blend, and rendered at 0.6 and at 1.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

STORED = Path(__file__).parent / "jobs" / "stored"


def unpack(folder, release="0.1.0"):
    """The history names files in full, so it is told where they are now."""
    with tarfile.open(STORED / f"project-{release}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    with closing(sqlite3.connect(folder / "home" / "history.sqlite")) as history, history:
        history.execute("UPDATE jobs SET job = replace(job, '\"/project', ?)", [json.dumps(str(folder))[:-1]])
    return folder
