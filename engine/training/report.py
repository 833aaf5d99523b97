"""What a run leaves to look at: a table of losses, their curves, and sample sheets."""

import csv
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from ..models.keypoint.coordinates import resized
from .data.samples import as_frames
from .task import Outcome

REPORT_FILES = TABLE, CURVES, SHEETS = "losses.csv", "losses.png", "samples"
SHEET_ROWS = 8
PANEL_WIDTH, PANEL_HEIGHT = 640, 120

History = list[dict[str, float]]
"""Each step's losses."""


def write_report(output: Path, history: History, outcome: Outcome) -> None:
    with (output / TABLE).open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, ["step", *history[0]])
        table.writeheader()
        table.writerows({"step": step} | losses for step, losses in enumerate(history, 1))
    curves = [_curve(name, np.array([losses[name] for losses in history])) for name in history[0]]
    Image.fromarray(np.concatenate(curves)).save(output / CURVES)
    (output / SHEETS).mkdir(exist_ok=True)
    Image.fromarray(_sheet(outcome)).save(output / SHEETS / f"{len(history):07}.png")


def _sheet(outcome: Outcome) -> np.ndarray:
    real = outcome.real[:SHEET_ROWS, -1]
    columns = [outcome.views[0], real, outcome.made[:, -1], *outcome.views[1:]]
    tiles = [resized(column[:SHEET_ROWS].detach().float(), real).expand_as(real) for column in columns]
    return np.concatenate(as_frames(torch.cat(tiles, dim=-1)))


def _curve(name: str, values: np.ndarray) -> np.ndarray:
    """The loss from 0 up, as the means of up to 100 runs of steps."""
    means = np.nan_to_num([run.mean() for run in np.array_split(values, min(len(values), 100))], posinf=0)
    heights = (PANEL_HEIGHT - 2) - (PANEL_HEIGHT - 26) * means / max(means.max(), 1e-12)
    line = np.column_stack([np.linspace(0, PANEL_WIDTH - 1, len(means)), heights]).round().astype(np.int32)
    panel = np.full((PANEL_HEIGHT, PANEL_WIDTH, 3), 255, np.uint8)
    panel[-1] = 180
    cv2.polylines(panel, [line], False, (30, 90, 200), 1, cv2.LINE_AA)
    caption = f"{name}: {means[0]:.4g} at first, {means[-1]:.4g} at step {len(values)}"
    cv2.putText(panel, caption, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    return panel
