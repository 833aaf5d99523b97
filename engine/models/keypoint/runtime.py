"""A loaded model at work: the one `Network`, for either estimator and any device."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ...core.errors import FacecastError
from ...system.device import is_out_of_memory
from ..acceleration.graphs import Function, Replayed
from ..acceleration.rewrite import accelerate
from ..acceleration.threads import in_pairs
from .dense_motion import Field
from .generator import EncodedSource, Generator, GeneratorConfig, Window
from .network import Motion, Prediction

SMALL_BATCH = 8
"""On a CPU, half of these are enough frames to hide the time spent reading the hourglasses' weights."""
LARGEST_BATCH = 16
CACHED_VALUES = 4 << 20
FEATURE_MAPS_ALIVE = 8
"""A generous count of the largest feature map, which stands for the memory that one frame needs."""


class Runtime:
    """Takes the estimator and the generator for its own, and rewrites them for speed."""

    def __init__(
        self,
        estimator: Any,
        generator: Generator,
        label: str,
        sha256: str,
        device: torch.device,
        rewrite: bool = True,
    ) -> None:
        self.label = label
        self.sha256 = sha256
        self.size = generator.config.size
        self.face_height: float = estimator.face_height
        self.align_corners = generator.config.align_corners
        self.follows_landmarks: bool = estimator.follows_landmarks
        self.context: int = estimator.context
        self.device = device
        self.half = device.type == "cuda"
        """Whether the generator's convolutions run in half precision. Keypoints and flows never do."""
        self._estimator, self._generator = estimator, generator
        try:
            for network in (estimator, generator):
                network.to(device).eval().requires_grad_(False)
                if rewrite:
                    accelerate(network)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise self._out_of_memory() from error
        self.batch_size = _batch_size(generator.config, device)
        self._most_frames = sys.maxsize
        self._records = rewrite and device.type == "cuda"
        self._graphs: dict[Function, Replayed] = {}

    @torch.no_grad()
    def describe(self, crops: Tensor, landmarks: Tensor | None) -> Motion:
        def run(frames: slice) -> list[Tensor]:
            start = max(0, frames.start - self.context)
            inputs = (tensor[start : frames.stop] for tensor in (crops, landmarks) if tensor is not None)
            return [output[frames.start - start :] for output in self._launch(self._describe, *inputs)]

        return Motion(*self._in_batches(run, len(crops)))

    @torch.no_grad()
    def encode(self, crop: Tensor, motion: Motion) -> EncodedSource:
        source = self._generator.encode(crop.contiguous(memory_format=torch.channels_last), motion)
        if not self._generator.config.skips:  # only the sizes of the finer features are needed
            source.features[:-1] = [level[:, :0].clone() for level in source.features[:-1]]
        return source._replace(image=crop)

    @torch.no_grad()
    def generate(self, source: EncodedSource, motion: Motion, window: Window | None = None) -> Prediction:
        def run(frames: slice) -> Sequence[Tensor]:
            driving = Motion(motion.points[frames], motion.jacobians[frames])
            with torch.autocast(self.device.type, torch.float16, enabled=self.half, cache_enabled=False):
                if self.device.type == "cpu":
                    return self._generate_in_cache(source, driving, window)
                portrait = *source.motion, source.image, source.small, *source.features
                return self._launch(self._generate_at_once, *driving, *portrait)

        return Prediction(*self._in_batches(run, len(motion.points)))

    def _describe(self, crops: Tensor, landmarks: Tensor | None = None) -> Motion:
        return self._estimator(crops, landmarks)

    def _generate_in_cache(self, source: EncodedSource, driving: Motion, window: Window | None) -> Prediction:
        """Decode as many frames at once as the cache holds: one, at the published size."""
        step = max(1, CACHED_VALUES // (self._generator.config.encoder.width * self.size**2))
        field = self._generator.dense_motion_network(source.small, source.motion, driving)
        parts = map(Field._make, zip(*(maps.split(step) for maps in field), strict=True))
        images = [self._generator.decode(source, part, window) for part in parts]
        return Prediction(torch.cat(images), field.flow, field.occlusion)

    def _generate_at_once(self, *tensors: Tensor) -> Prediction:
        """The whole prediction, with no window, so that the shapes stay those of a recorded graph."""
        driving, motion, (image, small, *features) = Motion(*tensors[:2]), Motion(*tensors[2:4]), tensors[4:]
        image, field = self._generator(EncodedSource(image, small, features, motion), driving)
        return Prediction(image, field.flow, field.occlusion)

    def _launch(self, function: Function, *tensors: Tensor) -> Sequence[Tensor]:
        if self._records:
            function = self._graphs[function] = self._graphs.get(function) or Replayed(function)
        return function(*tensors)

    def _in_batches(self, run: Callable[[slice], Sequence[Tensor]], count: int) -> list[Tensor]:
        """Finite results for `count` frames, from smaller batches or in float32 if that is what it takes."""
        on_cpu = self.device.type == "cpu"
        while True:
            step = min(-(-count // 2) if on_cpu else count, self._most_frames)
            parts = [slice(start, start + step) for start in range(0, count, step)]
            try:
                batches = in_pairs(run, parts) if on_cpu else [*map(run, parts)]
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if step == 1:
                    raise self._out_of_memory() from error
                self._most_frames = step // 2
                self.batch_size = min(self.batch_size, self._most_frames)
            else:
                results = [torch.cat(outputs).float().contiguous() for outputs in zip(*batches, strict=True)]
                if _finite(results):
                    return results
                if not self.half:
                    raise FacecastError(
                        f"{self.label} gives values that are not finite: choose another checkpoint"
                    )
                self.half = False
            self._graphs.clear()

    def _out_of_memory(self) -> FacecastError:
        return FacecastError(
            f"{self.label} does not fit on the GPU: free its memory, or choose the device cpu"
        )


def _finite(tensors: list[Tensor]) -> bool:
    """The one wait for the device in a batch."""
    return bool(torch.stack([tensor.sum() for tensor in tensors]).isfinite().all())


def _batch_size(config: GeneratorConfig, device: torch.device) -> int:
    if device.type != "cuda":
        return SMALL_BATCH
    frame_bytes = FEATURE_MAPS_ALIVE * config.encoder.width * config.size**2 * torch.float32.itemsize
    free_bytes, _ = torch.cuda.mem_get_info(device)
    # The other half is for compositing, and for whatever else is using the card.
    return max(1, min(LARGEST_BATCH, free_bytes // 2 // frame_bytes))
