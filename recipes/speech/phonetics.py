"""What phonetics says of each viseme: the phones that make it, and where its fit starts from."""

import math

import numpy as np
import torch
from facecast.motion.speech.articulation import Articulation
from facecast.motion.speech.visemes import SILENCE, VISEMES

Phone = tuple[str, float, float]
"""Its ARPAbet name, and its start and end in seconds."""

# fmt: off
# A dominance says how far a viseme insists on its target: "p" must close the lips, and "k" leaves them free.
TABLE = {
    #           phones           jaw  dominance  pucker  dominance
    "silence": ("SIL",           0.00,   0.5,     0.00,   0.4),
    "p":       ("P B M",        -0.15,  20.0,     0.00,   0.3),
    "f":       ("F V",           0.05,   8.0,    -0.05,   0.5),
    "th":      ("TH DH",         0.30,   1.0,     0.00,   0.3),
    "t":       ("T D N",         0.30,   0.6,    -0.05,   0.2),
    "l":       ("L",             0.38,   0.6,     0.00,   0.2),
    "s":       ("S Z",           0.24,   1.5,    -0.15,   0.4),
    "sh":      ("SH ZH CH JH",   0.34,   1.5,     0.40,   1.5),
    "k":       ("K G NG HH",     0.38,   0.3,     0.00,   0.1),
    "r":       ("R ER",          0.24,   1.0,     0.30,   1.0),
    "w":       ("W",             0.08,   5.0,     0.90,   4.0),
    "oo":      ("UW UH",         0.16,   2.0,     0.85,   3.0),
    "oh":      ("AO",            0.32,   1.5,     0.60,   2.0),
    "ah":      ("AA AE",         0.62,   1.5,    -0.10,   1.0),
    "uh":      ("AH",            0.42,   0.7,     0.00,   0.4),
    "eh":      ("EH",            0.54,   1.2,    -0.20,   1.0),
    "ee":      ("IY IH Y",       0.40,   1.0,    -0.28,   1.0),
}
# fmt: on
DIPHTHONGS = {
    "AY": ("ah", "ee"),
    "AW": ("ah", "oh"),
    "OY": ("oh", "ee"),
    "OW": ("oh", "oo"),
    "EY": ("eh", "ee"),
}
GLIDE = 0.65
"""The share of a diphthong that its first vowel takes."""
PARTS = {phone: (name, name) for name, row in TABLE.items() for phone in row[0].split()} | DIPHTHONGS


def labels(phones: list[Phone], seconds: np.ndarray) -> np.ndarray:
    """The number of the viseme at each of the times."""
    found = np.full(len(seconds), SILENCE)
    for name, start, end in phones:
        for viseme, begins in zip(PARTS.get(name, ()), (start, start + GLIDE * (end - start)), strict=False):
            found[(begins <= seconds) & (seconds < end)] = VISEMES.index(viseme)
    return found


def prior() -> Articulation:
    columns = torch.tensor([TABLE[name][1:] for name in VISEMES]).T
    spreads = torch.tensor([[math.log(0.04)], [math.log(0.06)]]).repeat(1, len(VISEMES))
    spreads[0, [VISEMES.index("p"), VISEMES.index("f")]] = math.log(0.02)  # A closure is quick.
    articulation = Articulation()
    articulation.load_state_dict(
        {
            "targets": columns[0::2],
            "log_dominance": columns[1::2].log(),
            "log_spread": spreads,
            "lead": torch.full_like(spreads, 0.02),
            "stress_gain": torch.tensor(0.5),
            "breath": torch.tensor(0.25),
            "breath_seconds": torch.tensor([0.45, 0.25]),
        }
    )
    return articulation
