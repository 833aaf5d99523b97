"""`facecast restore` and `facecast clean`"""

import argparse
from pathlib import Path
from typing import Any

from ..core import folders


def add_parser(subparsers: Any) -> None:
    for name, run, help in (
        ("restore", _restore, "bring back the version of a render before the present one"),
        ("clean", _clean, "delete a folder's earlier versions and caches"),
    ):
        parser = subparsers.add_parser(name, help=help)
        parser.add_argument("output", type=Path, metavar="OUT", help="a render's folder")
        parser.set_defaults(run=run)


def _restore(args: argparse.Namespace) -> None:
    from ..output.folder import Output

    Output(args.output).restore()
    print(f"{args.output} holds the version before. The same command swaps them back")


def _clean(args: argparse.Namespace) -> None:
    from ..output.cleaning import clean

    pinned = folders.is_pinned(args.output)
    cleaned = clean(args.output, folders.versions(args.output) if pinned else [args.output], caches=True)
    print(
        f"Deleted {cleaned.versions} earlier version(s) and the caches: {folders.size_in_words(cleaned.size)}"
    )
    if pinned:
        print("A .blend may show this folder's versions, so only Clean Up in Blender deletes them")
    for file in cleaned.painted:
        print(f"Kept {file}, which has been painted on")
