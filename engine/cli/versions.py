"""`facecast versions`, `facecast restore` and `facecast clean`"""

import argparse
from pathlib import Path
from typing import Any

from ..core import folders
from ..core.spec.ranges import in_words, runs


def add_parser(subparsers: Any) -> None:
    def command(name: str, run: Any, help: str) -> Any:
        parser = subparsers.add_parser(name, help=help)
        parser.add_argument("output", type=Path, metavar="OUT", help="a render's folder")
        parser.set_defaults(run=run)
        return parser.add_argument

    command("versions", _list, "list the versions that a render's folder keeps")
    add = command("restore", _restore, "bring back another version of a render")
    add("name", nargs="?", metavar="VERSION", help="such as v2 (default: the finished one before)")
    add = command("clean", _clean, "delete a folder's earlier versions and caches")
    add("--all", action="store_true", help="also delete unfinished versions, trials and longer renders")


def _list(args: argparse.Namespace) -> None:
    from ..output import record
    from ..output.folder import Output

    (output := Output(args.output)).check_exists()
    for version in sorted(output.versions(), key=lambda version: version.number):
        if numbers := version.numbers():
            state = "finished" if not version.is_pending else "trial" if version.is_complete else "unfinished"
            painted = len({file.stem for file in version.painted()})
            frames = ", ".join(map(in_words, runs(numbers))) + (f" ({painted} painted)" if painted else "")
            print(f"v{version.number:<4}{state}, frames {frames}, in {version.path}")
            print(
                "    ",
                record.in_words(version.record["settings"]) if version.record else "shot.json is damaged",
            )


def _restore(args: argparse.Namespace) -> None:
    from ..output.folder import Output

    number = Output(args.output).restore(args.name)
    print(f"{args.output} holds v{number}. The others are kept: `facecast versions` lists them")


def _clean(args: argparse.Namespace) -> None:
    from ..output.cleaning import clean

    pinned = folders.is_pinned(args.output)
    shown = folders.versions(args.output) if pinned else [args.output]
    cleaned = clean([args.output], shown, caches=True, everything=args.all)
    print(f"Deleted {cleaned.versions} earlier version(s) and the caches: {cleaned.room}")
    if pinned:
        print("A .blend may show this folder's versions, so only Clean Up in Blender deletes them")
    for line in cleaned.spared:
        print(f"{line}: --all deletes it")
    for file in cleaned.painted:
        print(f"Kept {file}, which has been painted on")
