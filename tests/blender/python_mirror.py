"""A mirror of uv's Python downloads on the loopback address, with an archive made from the tests' own."""

import io
import json
import os
import platform
import sys
import sysconfig
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

RELEASES = "https://github.com/astral-sh/python-build-standalone/releases/download"
LEFT_OUT = {"__pycache__", "dist-packages", "idlelib", "site-packages", "sitecustomize.py", "test"}


def write_archive(path):
    """Its Python borrows the tests' libraries, which pip then takes as installed.

    With FACECAST_TEST_DEPENDENCIES=1 it has none, and Set Up downloads them, in minutes.
    """
    name, stdlib = f"python{sysconfig.get_python_version()}", Path(sysconfig.get_path("stdlib"))
    with tarfile.open(path, "w:gz", compresslevel=0) as archive:
        archive.add(Path(sys.executable).resolve(), f"python/bin/{name}")
        archive.add(
            stdlib.resolve(),
            f"python/lib/{name}",
            filter=lambda member: None if LEFT_OUT.intersection(member.name.split("/")) else member,
        )
        for library in stdlib.parent.glob("lib*.so*") if sys.base_prefix != "/usr" else ():
            archive.add(library, f"python/lib/{library.name}")
        if not os.environ.get("FACECAST_TEST_DEPENDENCIES"):
            code = f"import sys; sys.path.append({sysconfig.get_path('purelib')!r})".encode()
            (member := tarfile.TarInfo(f"python/lib/{name}/sitecustomize.py")).size = len(code)
            archive.addfile(member, io.BytesIO(code))


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        self.server.asked.append(self.path)


@contextmanager
def mirror(folder):
    """The variables that send uv to it, and the list of the paths that it is asked for."""
    (folder / "1").mkdir()
    write_archive(folder / "1/python.tar.gz")
    entry = dict(zip(("major", "minor", "patch"), sys.version_info, strict=False))
    entry |= {"name": "cpython", "arch": {"family": platform.machine(), "variant": None}, "prerelease": ""}
    # uv's own list holds the hash of the real archive.
    entry |= {"os": "linux", "libc": "gnu", "url": f"{RELEASES}/1/python.tar.gz", "sha256": None}
    (folder / "list.json").write_text(json.dumps({"python": entry}))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.asked, address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            variables = {"UV_PYTHON_INSTALL_MIRROR": address, "FACECAST_TORCH_INDEX": address}
            yield variables | {"UV_PYTHON_DOWNLOADS_JSON_URL": str(folder / "list.json")}, server.asked
        finally:
            server.shutdown()
