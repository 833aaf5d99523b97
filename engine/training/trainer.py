"""The training loop: seeded, resumable, in mixed precision, and in as many processes as `torchrun` starts."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from ..core.errors import FacecastError
from ..core.progress import Progress, silent
from ..models.checkpoints.weights import write_weights
from ..system.device import pick_device
from .animation.critics import Critics
from .config import TrainingConfig
from .data.samples import Batch
from .prepare import make_samples, make_task
from .report import REPORT_FILES, History, write_report
from .task import Outcome, Task

WEIGHTS, STATE = "model.safetensors", "state.pt"
WARM_UP = 0.03
FREE_SETTINGS = ("steps", "save_every", "device", "precision", "workers", "output", "cache")
"""The settings that may change when a run resumes."""


def train(config: TrainingConfig, progress: Progress = silent) -> Path:
    """Train, or carry on from the last save in the output folder. Returns the path of the weights."""
    output, device = Path(config.output), pick_device(config.device)
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    state = _saved_state(config)
    torch.manual_seed(config.seed)
    task = make_task(config)
    samples = make_samples(config, task, progress)
    trainer = Trainer(config, task, device)
    if state:
        trainer.restore(state)
    with _process_group(device, len(trainer.history), output) as (rank, processes):
        for batch in _batches(samples, config, len(trainer.history), rank, processes):
            torch.manual_seed(hash((config.seed, len(trainer.history))))
            outcome = trainer.step(batch)
            done = len(trainer.history)
            if rank == 0 and (done % config.save_every == 0 or done == config.steps):
                trainer.save(outcome)
            progress("Training", done, config.steps)
    return output / WEIGHTS


class Trainer:
    def __init__(self, config: TrainingConfig, task: Task, device: torch.device) -> None:
        self.config, self.device = config, device
        self.task = task.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.networks = task.networks.train()
        self.critics = Critics(task.weights).to(device)
        self.history: History = []
        rates = {"kp_detector": config.estimator_rate}
        parts = [*self.networks.items(), ("critics", self.critics)]
        groups = [{"params": part.parameters(), "peak": rates.get(name, config.rate)} for name, part in parts]
        self.optimiser = torch.optim.Adam(groups, betas=(0.5 if self.critics.critics else 0.9, 0.999))
        self.precision = _precision(config.precision, device)
        self.scaler = torch.GradScaler(device.type, enabled=self.precision is torch.float16)

    def step(self, batch: Batch) -> Outcome:
        with torch.autocast(self.device.type, self.precision, enabled=self.precision is not torch.float32):
            outcome = self.task({name: value.to(self.device) for name, value in batch.items()})
            losses = outcome.losses | self.critics(outcome.made, outcome.real)
        if not losses:
            raise FacecastError("Every loss weighs 0: give at least one a weight")
        values = torch.stack(list(losses.values()))
        self.optimiser.zero_grad()
        self.scaler.scale(values.sum()).backward()
        learning = [p for group in self.optimiser.param_groups for p in group["params"] if p.grad is not None]
        values = values.detach()
        _average([values, *(parameter.grad for parameter in learning)])
        if not self.scaler.is_enabled() and not values.isfinite().all():
            raise FacecastError(
                f"Training diverged at step {len(self.history) + 1}: lower the rate, and start from the last "
                f"{WEIGHTS} as the checkpoint"
            )
        self.scaler.unscale_(self.optimiser)
        share = _rate_share((len(self.history) + 0.5) / self.config.steps)
        for group in self.optimiser.param_groups:
            group["lr"] = share * group["peak"]
            nn.utils.clip_grad_norm_(group["params"], 1.0)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.history.append(dict(zip(losses, values.tolist(), strict=True)))
        return outcome

    def save(self, outcome: Outcome) -> None:
        output = Path(self.config.output)
        state = {name: part.state_dict() for name, part in self._stateful().items()}
        unfinished = output / f"{STATE}.part"
        torch.save(state | {"settings": asdict(self.config), "history": self.history}, unfinished)
        write_weights(output / WEIGHTS, dict(self.networks.items()), self.task.description)
        write_report(output, self.history, outcome)
        unfinished.replace(output / STATE)

    def restore(self, state: dict[str, Any]) -> None:
        self.history = state["history"]
        for name, part in self._stateful().items():
            if state[name]:
                part.load_state_dict(state[name])

    def _stateful(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("networks", "critics", "optimiser", "scaler")}


def _saved_state(config: TrainingConfig) -> dict[str, Any] | None:
    """The run to resume, if there is one. Another run's results are never overwritten."""
    output = Path(config.output)
    output.mkdir(parents=True, exist_ok=True)
    if not (output / STATE).exists():
        taken = [name for name in (WEIGHTS, *REPORT_FILES) if (output / name).exists()]
        # The unfinished state is written first, so it marks the files of a first save that was cut short.
        if taken and not (output / f"{STATE}.part").exists():
            raise FacecastError(f"{output} already holds {taken[0]}: choose another output folder")
        return None
    state = torch.load(output / STATE, map_location="cpu", weights_only=True)
    for name, value in asdict(config).items():
        if name not in FREE_SETTINGS and state["settings"][name] != value:
            raise FacecastError(f"{output} holds a run whose {name} differs: choose another output folder")
    return state


def _batches(
    samples: Dataset[Batch], config: TrainingConfig, done: int, rank: int, processes: int
) -> DataLoader:
    firsts = ((step * processes + rank) * config.batch for step in range(done, config.steps))
    numbers = (list(range(first, first + config.batch)) for first in firsts)
    return DataLoader(samples, batch_sampler=numbers, num_workers=config.workers)


def _rate_share(progress: float) -> float:
    """A short rise, then half a cosine."""
    return min(1, progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


def _precision(name: str, device: torch.device) -> torch.dtype:
    if name != "auto":
        return getattr(torch, name)
    if device.type != "cuda":
        return torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def _in_group() -> bool:
    return distributed.is_available() and distributed.is_torchelastic_launched()


@contextmanager
def _process_group(device: torch.device, done: int, output: Path) -> Iterator[tuple[int, int]]:
    """This process's rank, and the number of processes. All must resume from the same `done` steps."""
    if not _in_group():
        yield 0, 1
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        resumed = [done] * distributed.get_world_size()
        distributed.all_gather_object(resumed, done)
        if len(set(resumed)) > 1:
            raise FacecastError(f"The machines see different saves in {output}: put it on storage they share")
        yield distributed.get_rank(), len(resumed)
    finally:
        distributed.destroy_process_group()


def _average(tensors: list[Tensor]) -> None:
    """Replace each tensor by its mean over the processes, in one exchange."""
    if _in_group():
        joined = torch.cat([tensor.flatten() for tensor in tensors]) / distributed.get_world_size()
        distributed.all_reduce(joined)
        for tensor, mean in zip(tensors, joined.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(mean.view_as(tensor))
