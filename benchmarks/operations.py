"""Count what a GPU would be asked for: `python benchmarks/operations.py PORTRAIT CLIP [MODE]`.

The first frames are left out, so that what is prepared once does not count.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from facecast.compositing.chain import Compositor
from facecast.core.spec.job import Face, Job
from facecast.imaging import transfer
from facecast.render import schedule
from facecast.render.shot import Shot
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

FRAMES = 64
counts: Counter[str] = Counter()


class Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        counts["operations"] += not (operator.is_view or "_unsafe_view" in str(operator))
        return operator(*args, **(kwargs or {}))


def counted(owner, name, label):
    function = getattr(owner, name)

    def call(*arguments):
        counts[label(*arguments)] += 1
        return function(*arguments)

    return mock.patch.object(owner, name, call)


def main(portrait, clip, mode="face-replace"):
    with tempfile.TemporaryDirectory() as output:
        shot = Shot(Job(Path(clip), Path(output), (Face(Path(portrait)),), mode=mode, device="cpu"))
        frames = shot.frames[:FRAMES]
        list(shot.render(frames[:1]))
        with (
            mock.patch.object(schedule, "prefetch", lambda items, *depth: items),
            # The CPU's short cuts through OpenCV would hide operations.
            mock.patch.object(Tensor, "is_cpu", False),
            counted(transfer, "send", lambda array, device: f"uploads of {array.dtype}"),
            counted(transfer, "receive", lambda tensor: "downloads"),
            counted(Compositor, "draft", lambda *_: "batches drafted"),
            counted(Compositor, "finish", lambda *_: "batches finished"),
            Operations(),
        ):
            list(shot.render(frames))
    print(
        f"{counts.pop('operations') / len(frames):.0f} tensor operations a frame, over {len(frames)} frames"
    )
    for name, count in sorted(counts.items()):
        print(f"{count:4} {name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
