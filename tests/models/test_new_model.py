"""A model is one file and one row of the table."""

import json

import numpy as np
import pytest
import toy_model
from facecast.cli import main
from facecast.core.spec.models import MODELS, Model
from facecast.core.spec.modes import MODES
from PIL import Image
from stage import actor, astronaut, change, footage, save, shoot


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    monkeypatch.setitem(MODELS, "toy", Model("toy", "Toy", "Moves the face rigidly", "toy_model"))


@pytest.mark.parametrize("mode", [mode.name for mode in MODES.values() if mode.has_portrait])
def test_a_new_model_renders_in_each_mode(tmp_path, mode):
    portrait, plates = (
        save(tmp_path / "face.png", astronaut(200)),
        footage(tmp_path / "plates", [actor()] * 3),
    )
    command = ["render", portrait, plates, "-o", tmp_path / "out", "--model", "toy", "--mode", mode]
    assert main(list(map(str, command))) == 0

    composite, mask = (
        np.asarray(Image.open(tmp_path / "out" / name / "000002.png")) for name in ("composite", "mask")
    )
    changed = change(composite, actor() if MODES[mode].in_plate else astronaut(200))
    assert (changed > 10).sum() > 100
    assert not changed[mask == 0].any()
    assert json.loads((tmp_path / "out" / "shot.json").read_text())["inputs"]["model"] == "toy"


@pytest.mark.parametrize(("name", "value"), [("revision", 2), ("sha256", "retrained")])
def test_new_code_or_weights_make_frames_out_of_date(tmp_path, monkeypatch, name, value):
    before = shoot(tmp_path, [actor()], model="toy").signature(1)
    assert shoot(tmp_path, [actor()], model="toy").signature(1) == before
    monkeypatch.setattr(toy_model.Toy, name, value)
    assert shoot(tmp_path, [actor()], model="toy").signature(1) != before
