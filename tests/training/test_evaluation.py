import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from facecast.cli import main
from facecast.compositing.stages.refiner import SIZE, load_refiner
from facecast.core.errors import FacecastError
from facecast.training.data.clips import Clip
from facecast.training.evaluation import metrics
from facecast.training.evaluation.scores import STILL, Meters, evaluate
from scipy.linalg import sqrtm
from torch.jit._script import script
from training_rig import sliding_disc, sliding_face, write_frames

CPU = torch.device("cpu")
MANUAL = Path(__file__).parents[2] / "docs" / "training.md"


def report_of(capsys, *arguments):
    assert not main(["evaluate", *map(str, arguments), "--device", "cpu", "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def data_set(tmp_path_factory, sample_portrait):
    folder = tmp_path_factory.mktemp("vox")
    write_frames(folder / "test" / "id1#a#0#4.mp4", sliding_face(sample_portrait, 4))
    write_frames(folder / "test" / "id2#b#0#3.mp4", sliding_disc(3))
    return folder


@pytest.mark.parametrize("model", ["ria-net", "mesh"])
def test_a_model_beats_the_still_frame_and_a_faceless_clip_is_skipped(capsys, data_set, model):
    report = report_of(capsys, data_set, "--model", model)
    still, ours = report["mean"][STILL], report["mean"][model]
    assert still["AKD"] == pytest.approx(6, abs=0.7)  # The face moves 3, 6 and 9 pixels.
    assert ours["AKD"] < 0.5 * still["AKD"] and ours["L1"] < still["L1"] and ours["MKR"] == 0
    assert [name.split("#")[1] for name in report["skipped"]] == ["b"]


def test_the_shipped_model_rebuilds_a_person_it_never_saw(capsys, tmp_path, sample_clip):
    (tmp_path / "clip.mp4").symlink_to(sample_clip)
    scores = report_of(capsys, tmp_path, "--frames", 60, "--every", 12)["mean"]
    assert scores["ria-net"]["L1"] < 0.7 * scores[STILL]["L1"]
    assert scores["ria-net"]["AKD"] < 0.5 * scores[STILL]["AKD"]


def test_face_scores_count_only_frames_with_a_real_face():
    real = metrics.Sighting(np.zeros((68, 2)), np.zeros(128))
    made = metrics.Sighting(np.tile([3.0, 4.0], (68, 1)), np.eye(128)[0] / 4)
    assert metrics.face_scores([made, None, made], [real, real, None]) == {"MKR": 0.5, "AKD": 5, "AED": 0.25}
    assert metrics.face_scores([made], [None]) == {}


def test_frechet_distance_matches_a_matrix_square_root():
    random = np.random.default_rng(0)
    one, other = (random.normal(mean, 1, (50, 6)) @ random.normal(size=(6, 6)) for mean in (0, 1))
    a, b = np.cov(one.T), np.cov(other.T)
    expected = np.square(one.mean(0) - other.mean(0)).sum() + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert metrics.frechet_distance(one, other) == pytest.approx(expected)


class MeanDifference(torch.nn.Module):
    def forward(self, one, other):
        return (one - other).abs().mean()


class VideoMeans(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Conv3d(3, 3, 1, groups=3), torch.nn.BatchNorm3d(3))
        torch.nn.init.ones_(self.layers[0].weight)

    def forward(self, video, rescale: bool, resize: bool, return_features: bool):
        assert list(video.shape) == [1, 3, 16, 224, 224]
        means = self.layers(video[..., :100]).mean([2, 3, 4])
        return means if return_features and not (rescale or resize) else 0 * means


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_supplied_networks_give_lpips_and_fvd(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    images = torch.zeros(1, 3, 64, 64), torch.ones(1, 3, 64, 64)
    torch.export.save(torch.export.export(MeanDifference(), images), "lpips.pt2")
    script(VideoMeans()).save("i3d_torchscript.pt")
    with pytest.raises(FacecastError, match="to convert it"):
        metrics.SuppliedNetwork(Path("i3d_torchscript.pt"), CPU)
    (conversion,) = re.findall(r"```python\n(import torch\n.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    exec(conversion, {})
    networks = [metrics.SuppliedNetwork(Path(name), CPU) for name in ("lpips.pt2", "i3d.pt2")]
    assert caplog.text.count("can run any code") == 2
    clips = [("disc", Clip(sliding_disc(32)))]
    scores = evaluate(clips, {"perfect": lambda clip: np.array(clip.frames)}, Meters(None, *networks))["mean"]
    assert scores["perfect"] == pytest.approx({"L1": 0, "LPIPS": 0, "FVD": 0}, abs=1e-6)
    assert scores[STILL]["LPIPS"] == pytest.approx(2 * scores[STILL]["L1"], rel=1e-3)
    assert scores[STILL]["FVD"] > 0.01
    with pytest.raises(FacecastError, match="not the network for that metric"):
        evaluate(clips, {}, Meters(lpips=networks[1]))
    with pytest.raises(FacecastError, match="at this size"):
        evaluate([("small", Clip(sliding_disc(2, 48)))], {}, Meters(lpips=networks[0]))


def test_the_refiner_removes_flicker_and_keeps_detail(capsys, tmp_path, sample_clip):
    (tmp_path / "clip.mp4").symlink_to(sample_clip)
    scores = report_of(capsys, tmp_path, "--model", "refiner", "--frames", 20)["mean"]
    assert scores["flickering, refined"]["removed"] > 0.3
    assert scores["flickering, refined"]["sharp"] > 0.95
    assert scores["real, refined"]["L1"] < 1 / 255


@pytest.mark.parametrize(("length", "centre"), [(5, 2), (3, 0), (3, 2), (2, 1)])
def test_the_refiner_evens_a_flash_and_leaves_a_blink(sample_portrait, length, centre):
    face = torch.from_numpy(sliding_face(sample_portrait, 1)[0][56:184:2, 70:198:2]).movedim(2, 0) / 255
    refiner, steady = load_refiner(CPU), 0.8 * face.repeat(length, 1, 1, 1)
    assert steady.shape[-1] == SIZE
    assert not refiner(steady, centre).any() and not refiner(steady[:1], 0).any()

    flash = steady.clone()
    flash[centre] *= 1.05
    error = flash[centre] - steady[centre]
    assert (error + refiner(flash, centre)).abs().mean() < 0.65 * error.mean()

    blink, eye = steady.clone(), np.s_[:, 20:25, 18:27]
    blink[centre][eye] = steady[centre][:, 30:35, 18:27]
    assert refiner(blink, centre)[eye].abs().mean() < 0.05 * (blink - steady)[centre][eye].abs().mean()
