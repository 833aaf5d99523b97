"""The child process that installs or removes the engine, on Blender's own Python."""

from pathlib import Path

from ..progress import Progress
from ..serving import main
from . import installer


class SetUpCommands:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def install(self, environment: str) -> None:
        installer.install(Path(environment), self._progress)

    def remove(self, environment: str) -> None:
        installer.remove(Path(environment), self._progress)


main(SetUpCommands)
