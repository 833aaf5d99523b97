"""A voice, on the footage's frames."""

from .speech.voice import Voice
from .sync import Sync


class Dub:
    def __init__(self, voice: Voice, sync: Sync) -> None:
        self._voice, self._sync, self._duration = voice, sync, float(1 / sync.rate)

    def weight(self, frame: int) -> float:
        """How far the voice has the mouth, 0..1. The rest is the footage's own."""
        return self._sync.weight(frame)

    def lips(self, frame: int) -> dict[str, float]:
        """At rest where the sound has been trimmed away."""
        lips = self._voice.lips(self._seconds(frame), self._duration)
        return lips if frame in self._sync.frames else dict.fromkeys(lips, 0.0)

    def idle(self, frame: int) -> dict[str, float]:
        return self._voice.idle(self._seconds(frame), self._duration)

    def key(self, frame: int) -> list[object]:
        """Changes whenever what it does to `frame` may."""
        return [self._voice.key, self._sync.seconds(frame), self._duration, self.weight(frame)]

    def _seconds(self, frame: int) -> float:
        return self._voice.start + self._sync.seconds(frame)
