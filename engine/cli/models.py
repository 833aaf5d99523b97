"""`facecast models`"""

import argparse
from pathlib import Path
from typing import Any

from ..core.catalogue import CATALOGUE, SPEECH
from ..core.errors import FacecastError
from ..core.spec.models import NETWORKS
from .progress import progress_bar

BY_NAME = {entry.name: entry for entry in CATALOGUE}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("models", help="list, download, verify and import checkpoints")
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(title="actions")

    actions.add_parser("list", help="show the checkpoints and which are installed").set_defaults(run=_list)

    download = actions.add_parser("download", help="fetch a checkpoint, or finish fetching it")
    download.add_argument(
        "name", nargs="?", choices=BY_NAME, default=CATALOGUE[0].name, help="default: %(default)s"
    )
    download.set_defaults(run=_download)

    accept = actions.add_parser("accept", help="use a download whose hash is not a known one")
    accept.set_defaults(run=_accept)

    actions.add_parser("verify", help="check every installed checkpoint").set_defaults(run=_verify)

    install = actions.add_parser("import", help="check a checkpoint file and copy it in")
    install.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="a .pth.tar, not unpacked, or a .safetensors; or the speech model's folder",
    )
    install.add_argument("--config", type=Path, metavar="FILE.yaml", help="the authors' YAML, rarely needed")
    install.set_defaults(run=_import)


def _list(args: argparse.Namespace) -> None:
    from ..system import store

    print("mesh and ria-net run without a download.\n")
    for entry in CATALOGUE:
        path = store.location(entry)
        print(f"{entry.name}: {entry.summary}")
        print(f"  model     {entry.model}")
        print(f"  size      {entry.megabytes} MB")
        print(f"  licence   {entry.licence}")
        print(f"  from      {entry.page}")
        print(f"  file      {path if path.exists() else 'not installed'}\n")
    published = {store.location(entry) for entry in CATALOGUE}
    for model in NETWORKS:
        for path in store.installed(model):
            if path not in published:
                print(f"Imported for {model}: {path}")
    for path in store.unverified():
        print(f"Waiting for `facecast models accept`: {path}")


def _download(args: argparse.Namespace) -> None:
    from ..models.checkpoints.fetching import download

    entry = BY_NAME[args.name]
    print(f"{entry.filename}, {entry.megabytes} MB. Licence: {entry.licence}", flush=True)
    with progress_bar() as progress:
        path = download(entry, progress)
    print(path)


def _accept(args: argparse.Namespace) -> None:
    from ..system import store

    if not store.unverified():
        raise FacecastError("No download is waiting: run `facecast models download`")
    for path in store.unverified():
        print(store.accept(path))


def _verify(args: argparse.Namespace) -> None:
    from ..system import store

    published = {store.location(entry): entry for entry in CATALOGUE}
    files = [(model, path) for model in (*NETWORKS, SPEECH.model) for path in store.installed(model)]
    faulty = []
    for model, path in files:
        try:
            if path not in published:
                from ..models.checkpoints.loading import load_model

                load_model(model, path)
                print(f"{path} loads; it has no published hash")
            elif store.matches(published[path], path):
                print(f"{path} is the published file")
            else:
                raise FacecastError(f"{path} differs from the published file")
        except FacecastError as error:
            print(error)
            faulty.append(path.name)
    if faulty:
        raise FacecastError(f"Could not verify {', '.join(faulty)}: delete, then download or import again")
    if not files:
        print("No checkpoints are installed.")


def _import(args: argparse.Namespace) -> None:
    from ..models.checkpoints.loading import open_model
    from ..system import store

    if speech := store.speech_model_in(args.file):
        print(f"Installed the speech model: {store.install(speech, SPEECH.model)}")
        return
    if args.file.is_dir():
        raise FacecastError(f"{args.file} lacks the model.safetensors of {SPEECH.page}: choose a file")
    model, _ = open_model(args.file, args.config)
    path = store.install(args.file, model, args.config)
    print(f"Installed. Use it with: --model {model} --checkpoint {path}")
