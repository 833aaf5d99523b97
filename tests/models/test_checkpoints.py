"""Checkpoint files as people really have them."""

import collections
import hashlib
import io
import pickle
import tarfile
import zipfile
from dataclasses import replace

import pytest
import torch
import yaml
from checkpoints import TINY_DETECTOR, TINY_GENERATOR, save_legacy, tiny_fomm, tiny_parts
from facecast.core.errors import FacecastError
from facecast.models.checkpoints import legacy
from facecast.models.checkpoints.loading import load_model, load_network
from facecast.models.checkpoints.weights import write_weights
from facecast.models.keypoint.blocks import Pyramid
from torch.testing import assert_close

CPU = torch.device("cpu")


def motion_config(**changes):
    return replace(TINY_GENERATOR, motion=replace(TINY_GENERATOR.motion, **changes))


def picture(path):
    network = load_network("fomm", path, CPU)
    crops = torch.rand(2, 3, network.size, network.size, generator=torch.Generator().manual_seed(0))
    source = network.encode(crops[:1], network.describe(crops[:1], None))
    return network.generate(source, network.describe(crops[1:], None)).image


def refusal(path, model="fomm"):
    with pytest.raises(FacecastError) as caught:
        load_network(model, path, CPU)
    message = str(caught.value)
    assert "\n" not in message
    assert str(path.parent) in message
    return message


def test_a_training_checkpoint_from_a_gpu_equals_a_pruned_copy(tmp_path, monkeypatch):
    parts = tiny_parts()
    weight = torch.nn.Parameter(torch.ones(3))
    optimiser = torch.optim.Adam([weight])
    weight.grad = torch.ones(3)
    optimiser.step()
    full = {name: collections.OrderedDict(state) for name, state in parts.items()}
    full |= {"discriminator": {"w": weight.data}, "optimizer_generator": optimiser.state_dict(), "epoch": 99}
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:1")
        path = save_legacy(full, tmp_path / "vox-cpk.pth.tar")
    assert b"cuda:1" in path.read_bytes()
    assert torch.equal(picture(path), picture(tiny_fomm(tmp_path)))


def test_a_zip_checkpoint_of_parallel_modules_loads(tmp_path):
    wrapped = {name: {f"module.{k}": v for k, v in state.items()} for name, state in tiny_parts().items()}
    torch.save(wrapped, tmp_path / "mine.pt")
    assert torch.equal(picture(tmp_path / "mine.pt"), picture(tiny_fomm(tmp_path)))


def test_the_network_names_its_file(tmp_path):
    path = tiny_fomm(tmp_path)
    network = load_network("fomm", path, CPU)
    assert network.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert (network.label, network.size, network.align_corners) == ("FOMM (tiny-cpk.pth.tar)", 256, True)


@pytest.mark.parametrize(("dtype", "within"), [(torch.float32, 0), (torch.float16, 0.02)])
def test_our_own_files_keep_their_configuration(tmp_path, dtype, within):
    original = tiny_fomm(tmp_path)
    modules = dict(load_model("fomm", original).named_children())
    path = tmp_path / "mine.safetensors"
    write_weights(path, modules, {}, dtype)
    assert_close(picture(path), picture(original), rtol=0, atol=within)
    write_weights(path, modules, {"label": "Mine", "size": 128}, dtype)
    path.with_suffix(".yaml").write_text("model: fomm  # The settings that it was trained with.")
    network = load_network("fomm", path, CPU)
    assert (network.label, network.size) == ("Mine", 128)


@pytest.mark.parametrize(
    ("detector", "generator"),
    [
        pytest.param(replace(TINY_DETECTOR, jacobian_maps=1), TINY_GENERATOR, id="one jacobian map, as MGIF"),
        pytest.param(
            replace(TINY_DETECTOR, jacobian_maps=0), motion_config(occlusion=False), id="zeroth order"
        ),
        pytest.param(
            replace(TINY_DETECTOR, keypoints=15, jacobian_maps=15), motion_config(keypoints=15), id="15"
        ),
        pytest.param(
            replace(TINY_DETECTOR, stride=8), replace(motion_config(stride=8), size=512), id="512 px"
        ),
        pytest.param(replace(TINY_DETECTOR, stride=1), motion_config(stride=1), id="no reduction"),
        pytest.param(
            replace(TINY_DETECTOR, hourglass=Pyramid(2, 8, 4), kernel=3),
            replace(TINY_GENERATOR, encoder=Pyramid(2, 8, 3), residual_blocks=0, kernel=3),
            id="other depths",
        ),
    ],
)
def test_sizes_are_read_from_the_tensors(tmp_path, detector, generator):
    path = save_legacy(tiny_parts(detector, generator), tmp_path / "other.pth.tar")
    model = load_model("fomm", path)
    assert (model.kp_detector.config, model.generator.config) == (detector, generator)
    assert picture(path).shape == (1, 3, generator.size, generator.size)


def test_a_yaml_beside_it_sets_the_scale_and_the_checkpoint_keeps_its_own_blur(tmp_path):
    path = save_legacy(tiny_parts(), tmp_path / "vox-512.pth.tar")
    parameters = {
        "kp_detector_params": {"temperature": 0.2, "scale_factor": 0.125},
        "generator_params": {"dense_motion_params": {"scale_factor": 0.125}},
    }
    upstream = {"dataset_params": {"frame_shape": [512, 512, 3]}, "model_params": parameters}
    (tmp_path / "vox-512.yaml").write_text(yaml.safe_dump(upstream))
    model = load_model("fomm", path)
    assert model.kp_detector.config == replace(TINY_DETECTOR, stride=8, temperature=0.2)
    assert model.generator.config == replace(motion_config(stride=8), size=512)
    assert model.kp_detector.down.weight.shape == (3, 1, 13, 13)  # a stride of 8 would build 29
    assert picture(path).shape == (1, 3, 512, 512)
    # Frames made without the YAML must not be taken for these.
    assert load_network("fomm", path, CPU).sha256 != hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("text", ["", "a: [", "portrait: me.png", "model_params: 3"])
def test_another_kind_of_yaml_is_refused(tmp_path, text):
    (tmp_path / "tiny-cpk.yaml").write_text(text)
    assert "not a FOMM configuration" in refusal(tiny_fomm(tmp_path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n<!DOCTYPE html><html><title>Google Drive - Virus scan warning</title>", "web page"),
        (b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:abb41a\nsize 728766691\n", "LFS pointer"),
        (b"", "cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "not a checkpoint"),
        (b"could not find\nthe file\n", "not a checkpoint"),
    ],
)
def test_a_file_that_is_no_checkpoint_is_named_for_what_it_is(tmp_path, content, cause):
    path = tmp_path / "vox-cpk.pth.tar"
    path.write_bytes(content)
    assert cause in refusal(path)


@pytest.mark.parametrize("share", [0.0001, 0.01, 0.5, 0.999])
@pytest.mark.parametrize("form", ["legacy", "zip", "safetensors"])
def test_a_truncated_file_is_called_cut_short(tmp_path, form, share):
    path = tiny_fomm(tmp_path)
    if form == "zip":
        torch.save(tiny_parts(), path)
    elif form == "safetensors":
        write_weights(path, dict(load_model("fomm", path).named_children()), {})
    content = path.read_bytes()
    path.write_bytes(content[: max(10, int(share * len(content)))])
    assert "cut short" in refusal(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("is_zip", [False, True], ids=["old", "new"])
def test_a_pickled_object_is_refused_and_never_run(tmp_path, is_zip, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    path, content = tmp_path / "trap.pth.tar", tiny_parts() | {"extra": Trap(tmp_path / "ran")}
    torch.save(content, path, _use_new_zipfile_serialization=is_zip)
    assert "could run code" in refusal(path)
    assert not (tmp_path / "ran").exists()


def test_an_object_in_the_old_formats_header_is_refused_too(tmp_path):
    path = tiny_fomm(tmp_path)
    path.write_bytes(pickle.dumps(Trap(tmp_path / "ran"), 2) + path.read_bytes())
    assert "could run code" in refusal(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("first_name", ["storages", "PK\x03\x04", "\udc80\x02"])
def test_a_tar_archive_is_never_unpacked(tmp_path, first_name):
    """`torch.load` tries the format before that as a tar archive. Its first name may pass for a signature."""
    trap = pickle.dumps(Trap(tmp_path / "ran"), 2)
    with tarfile.open(path := tmp_path / "trap.pth.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in (first_name, "storages", "tensors", "pickle"):
            (member := tarfile.TarInfo(name)).size = len(trap)
            archive.addfile(member, io.BytesIO(trap))
    assert "not a checkpoint" in refusal(path)
    assert not (tmp_path / "ran").exists()


def test_the_old_format_gives_back_what_was_saved(tmp_path):
    whole = torch.arange(24.0).reshape(2, 3, 4)
    tensors = {str(dtype): whole.to(dtype) for dtype in legacy.STORAGES.values()}
    tensors |= {"whole": whole, "view": whole[1, :, ::2].T, "scalar": torch.tensor(7), "none": torch.ones(0)}
    plain = {"milestones": collections.Counter([60, 90]), "frozen": {"a"}, "size": whole.shape, "name": "é"}
    with save_legacy((tensors, torch.nn.Parameter(whole), plain), tmp_path / "all.pt").open("rb") as file:
        read = legacy.read_legacy(file)
    assert_close(read[:2], (tensors, whole), rtol=0, atol=0)
    assert read[2] == plain


def test_other_things_that_people_choose_are_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "missing.pth.tar")
    assert "without unpacking" in refusal(tmp_path)
    with zipfile.ZipFile(tmp_path / "checkpoints.zip", "w") as archive:
        archive.write(tiny_fomm(tmp_path), "vox-cpk.pth.tar")
    assert "not a checkpoint" in refusal(tmp_path / "checkpoints.zip")
    for content in ({"state_dict": {"w": torch.ones(1)}}, torch.ones(1)):
        assert "holds no keypoint detector" in refusal(save_legacy(content, tmp_path / "resnet.pth"))
    assert "choose the model fomm" in refusal(tiny_fomm(tmp_path), model="ria-net")


@pytest.mark.parametrize("missing", ["kp.weight", "kp.bias"])
def test_a_network_that_lacks_a_tensor_is_refused(tmp_path, missing):
    parts = tiny_parts()
    del parts["kp_detector"][missing]
    assert "unknown kind of network" in refusal(save_legacy(parts, tmp_path / "odd.pth.tar"))
