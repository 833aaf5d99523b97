"""`facecast models`, against a server on the loopback address."""

import hashlib
import ipaddress
import re
import ssl
import sys
import threading
import urllib.request
from dataclasses import replace
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import torch
from checkpoints import tiny_fomm
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from facecast.cli import main
from facecast.cli import models as command
from facecast.core import catalogue
from facecast.core.errors import FacecastError
from facecast.models.checkpoints import fetching
from facecast.models.checkpoints.fetching import download
from facecast.models.checkpoints.loading import load_network
from facecast.system import download as downloading
from facecast.system import store


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content, asked = self.server.content, self.headers["Range"]
        self.server.ranges.append(asked)
        start = int(asked[len("bytes=") : -1]) if asked and self.path != "/no-ranges" else 0
        if self.path == "/busy" and len(self.server.ranges) == 1:
            self.send_error(503)
            return
        if self.path == "/page":
            content = b"<html>Quota exceeded</html>"
        is_gone = self.path == "/gone" or re.search(r"/resolve/(?!main/)", self.path)
        if is_gone or start >= len(content):
            self.send_error(404 if is_gone else 416)
            return
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        self.wfile.write(content[start : self.server.break_at])
        if self.path == "/flaky":
            self.server.break_at = None

    def log_message(self, *args):
        pass


@pytest.fixture
def checkpoint(tmp_path):
    return tiny_fomm(tmp_path)


@pytest.fixture
def server(checkpoint):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.break_at, server.ranges = checkpoint.read_bytes(), None, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def publish(server, tmp_path, monkeypatch):
    """Replaces the catalogue with one entry, held at these paths of the server."""
    monkeypatch.setenv("FACECAST_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FACECAST_OFFLINE", raising=False)
    monkeypatch.setattr(downloading, "WAITS", (0, 0))

    def publish(*paths):
        entry = replace(
            catalogue.CATALOGUE[0],
            hashes=("md5:" + "0" * 32, f"sha256:{hashlib.sha256(server.content).hexdigest()}"),
            addresses=tuple(f"http://127.0.0.1:{server.server_port}{path}" for path in paths),
        )
        for module in (store, command):
            monkeypatch.setattr(module, "CATALOGUE", (entry,))
        monkeypatch.setattr(fetching, "CATALOGUE", (entry, catalogue.CATALOGUE[1]))
        monkeypatch.setattr(command, "BY_NAME", {entry.name: entry})
        return entry

    publish("/file")
    return publish


@pytest.fixture
def models(capsys):
    def run(*arguments):
        status = main(["models", *map(str, arguments)])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


def test_a_download_becomes_the_default_and_verifies(models, server):
    with pytest.raises(FacecastError, match="facecast models download"):
        load_network("fomm", None, torch.device("cpu"))
    assert "not installed" in models()[1]
    assert models("download")[0] == 0
    assert "not installed" not in models("list")[1]
    assert load_network("fomm", None, torch.device("cpu")).label == "FOMM (vox-cpk.pth.tar)"
    assert models("verify") == (0, f"{store.default_checkpoint('fomm')} is the published file\n")
    assert models("download", "vox")[0] == 0
    assert len(server.ranges) == 1


@pytest.mark.parametrize(("path", "break_at", "ranges"), [("/flaky", 9, "bytes=9-"), ("/busy", None, None)])
def test_a_passing_failure_is_tried_again(publish, server, path, break_at, ranges):
    server.break_at = break_at
    assert download(publish(path)).read_bytes() == server.content
    assert server.ranges == [None, ranges]


def test_the_speech_model_is_asked_for_by_revision_and_then_as_main_at_the_users_hub(server, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
    entry = replace(catalogue.SPEECH, hashes=(f"sha256:{hashlib.sha256(server.content).hexdigest()}",))
    assert re.search("/resolve/[0-9a-f]{40}/", entry.addresses[0])
    assert download(entry).read_bytes() == server.content
    assert len(server.ranges) == 2


def proxys_certificates(folder):
    """An authority and a server's certificate without key identifiers, as studios' proxies make them."""
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    authority, host = (x509.Name.from_rfc4514_string(f"CN={name}") for name in ("Studio", "Host"))
    for file, name, extension in (
        ("authority.pem", authority, x509.BasicConstraints(True, None)),
        ("host.pem", host, x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])),
    ):
        dates = datetime(2020, 1, 1), datetime(2099, 1, 1)
        builder = x509.CertificateBuilder(authority, name, key.public_key(), 1, *dates)
        certificate = builder.add_extension(extension, False).sign(key, hashes.SHA256())
        (folder / file).write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "host.key").write_bytes(private)


@pytest.mark.skipif(sys.platform != "linux", reason="it adds to the system's certificates by SSL_CERT_FILE")
def test_a_certificate_is_accepted_just_when_the_system_trusts_it(publish, server, tmp_path, monkeypatch):
    proxys_certificates(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "host.pem", tmp_path / "host.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    entry = replace(publish("/file"), addresses=(f"https://127.0.0.1:{server.server_port}/file",))
    with pytest.raises(FacecastError, match="CERTIFICATE_VERIFY_FAILED"):
        download(entry)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        urllib.request.urlopen(entry.addresses[0], context=ssl.create_default_context())
    assert download(entry).read_bytes() == server.content


@pytest.mark.parametrize("path", ["/file", "/no-ranges"])
def test_a_broken_download_is_finished_later(publish, server, path):
    entry = publish(path)
    server.break_at = 1000
    with pytest.raises(FacecastError, match=r"connection broke.*try again"):
        download(entry)
    assert store.installed("fomm") == []
    server.break_at, reports = None, []
    assert download(entry, lambda *report: reports.append(report)).read_bytes() == server.content
    assert server.ranges == [None, *["bytes=1000-"] * (len(downloading.WAITS) + 1)]
    assert reports[-1] == ("Downloading vox-cpk.pth.tar", len(server.content), len(server.content))


def test_a_download_cancelled_at_its_last_byte_is_kept(publish, server):
    def cancel(*report):
        raise KeyboardInterrupt

    entry = publish("/file")
    with pytest.raises(KeyboardInterrupt):
        download(entry, cancel)
    assert download(entry).read_bytes() == server.content
    assert server.ranges == [None, f"bytes={len(server.content)}-"]


def test_dead_links_and_web_pages_give_way_to_the_next_mirror(publish, server):
    with pytest.raises(
        FacecastError, match=r"Not Found; the server sent another file.*download vox-adv.*models import"
    ):
        download(publish("/gone", "/page"))
    assert store.installed("fomm") == []
    assert download(publish("/gone", "/page", "/file")).read_bytes() == server.content


def test_an_unknown_copy_of_the_right_tensors_waits_to_be_accepted(publish, server, models):
    publish("/page", "/file")
    server.content += b"\0"
    for _ in range(2):
        status, printed = models("download")
        assert status == 1 and "its hash is not one that Facecast knows" in printed
    assert (store.installed("fomm"), len(server.ranges)) == ([], 2)
    assert "Waiting for `facecast models accept`" in models("list")[1]
    with pytest.raises(FacecastError, match="Accept Download"):
        store.default_checkpoint("fomm")
    assert models("accept")[0] == 0
    assert store.default_checkpoint("fomm").read_bytes() == server.content
    assert load_network("fomm", None, torch.device("cpu")).label.endswith("vox-cpk.pth.tar)")
    assert models("verify")[0] == 0 and models("accept")[0] == 1


@pytest.mark.parametrize("content", [{"kp_detector": {}, "generator": {}}, {"generator": Path("code")}])
def test_an_unknown_file_of_another_kind_is_not_kept(publish, server, tmp_path, content):
    entry = publish("/file")
    torch.save(content, tmp_path / "other.pth")
    server.content = (tmp_path / "other.pth").read_bytes()
    with pytest.raises(FacecastError, match="the server sent another file"):
        download(entry)
    assert store.unverified() == []


def test_nothing_is_fetched_offline_or_without_an_address(publish, server, monkeypatch):
    with pytest.raises(FacecastError, match="no direct download"):
        download(publish())
    monkeypatch.setenv("FACECAST_OFFLINE", "1")
    with pytest.raises(FacecastError, match="allow online access"):
        download(publish("/file"))
    assert server.ranges == []


def test_a_published_file_is_recognised_under_any_name(models, checkpoint):
    assert models("import", checkpoint)[0] == 0
    assert [path.name for path in store.installed("fomm")] == ["vox-cpk.pth.tar"]
    assert checkpoint.exists()


def test_an_import_keeps_its_yaml(models, checkpoint, tmp_path):
    checkpoint.write_bytes(checkpoint.read_bytes() + b"\0")
    config = tmp_path / "config.yaml"
    config.write_text(
        "dataset_params: {frame_shape: [128, 128, 3]}\n"
        "model_params:\n"
        "  kp_detector_params: {scale_factor: 0.25}\n"
        "  generator_params: {dense_motion_params: {scale_factor: 0.25}}\n"
    )
    assert models("import", checkpoint, "--config", config)[0] == 0
    assert load_network("fomm", None, torch.device("cpu")).size == 128
    assert "Imported for fomm" in models("list")[1]
    assert "no published hash" in models("verify")[1]


def test_an_import_never_replaces_another_file(models, checkpoint):
    first = checkpoint.read_bytes() + b"\0"
    for content, status in ((first, 0), (first, 0), (first + b"\0", 1)):
        checkpoint.write_bytes(content)
        assert models("import", checkpoint)[0] == status
    assert store.default_checkpoint("fomm").read_bytes() == first


def test_several_imports_leave_the_choice_to_the_user(models, checkpoint):
    for name in ("taichi.pth.tar", "fashion.pth.tar"):
        checkpoint.with_name(name).write_bytes(checkpoint.read_bytes() + b"\0")
        models("import", checkpoint.with_name(name))
    with pytest.raises(FacecastError, match="several checkpoints"):
        store.default_checkpoint("fomm")


def test_a_web_page_is_not_imported(models, checkpoint):
    checkpoint.write_text("<html></html>")
    status, printed = models("import", checkpoint)
    assert (status, printed.count("\n")) == (1, 1)
    assert "web page" in printed
    assert store.installed("fomm") == []


def test_damage_is_found_and_the_file_left_alone(models):
    models("download")
    path = store.default_checkpoint("fomm")
    path.write_bytes(b"damaged")
    for action, cause in (("verify", "differs from the published"), ("download", "not the published")):
        status, printed = models(action)
        assert status == 1
        assert cause in printed
    assert path.read_bytes() == b"damaged"
