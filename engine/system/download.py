"""Downloading a file, from where the last try stopped."""

import http.client
import os
import ssl
import time
import urllib.error
import urllib.request
from http import HTTPStatus
from pathlib import Path

from ..core.catalogue import HUB
from ..core.progress import Progress

CHUNK = 1 << 20
TIMEOUT_SECONDS = 30
WAITS = (1, 3)
"""The seconds before each further try of one address."""
FAILURES = (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError, ssl.SSLError)


def fetch_with_retries(address: str, partial: Path, stage: str, progress: Progress) -> None:
    address = address.replace(HUB, (os.environ.get("HF_ENDPOINT") or HUB).rstrip("/"))
    for wait in WAITS:
        try:
            return _fetch(address, partial, stage, progress)
        except FAILURES as error:
            if isinstance(error, urllib.error.HTTPError) and error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
                raise
        time.sleep(wait)
    return _fetch(address, partial, stage, progress)


def _fetch(address: str, partial: Path, stage: str, progress: Progress) -> None:
    import truststore  # The build tools read `assets` without it.

    kept = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(address, headers={"Range": f"bytes={kept}-"} if kept else {})
    # The system's certificates and rules, since Python's own are too strict for many studios' proxies.
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS, context=context)
    except urllib.error.HTTPError as error:
        if kept and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to fetch
        raise
    with response, partial.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
        total = file.tell() + (response.length or 0)
        while chunk := response.read(CHUNK):
            file.write(chunk)
            progress(stage, file.tell(), max(total, file.tell()))
        if file.tell() < total:
            raise ConnectionError("the connection broke")
