"""Machines that are not at hand, by what `nvidia-smi` and the system would say on them."""

import os
import platform
import re
import struct
import subprocess
import sys

import pytest
import torch
from facecast.cli import doctor
from facecast.core.errors import FacecastError
from facecast.core.setup import machine
from facecast.system import device, tuning


@pytest.fixture
def smi(monkeypatch):
    """Answers as nvidia-smi does for these cards, each with its name, driver and compute capability."""

    def install(*cards, status=0):
        def run(command, **options):
            fields = command[1].count(",") + 1
            if any(len(card) < fields for card in cards):
                return subprocess.CompletedProcess(command, 2, 'Field "compute_cap" is not a valid field\n')
            return subprocess.CompletedProcess(
                command, status, "".join(", ".join(c[:fields]) + "\r\n" for c in cards)
            )

        monkeypatch.setattr(machine.shutil, "which", lambda name: name)
        monkeypatch.setattr(machine, "subprocess", type("Subprocess", (), {"run": run, "DEVNULL": None}))
        device.why_no_cuda.cache_clear()
        device.works.cache_clear()

    yield install
    device.why_no_cuda.cache_clear()
    device.works.cache_clear()


@pytest.mark.parametrize(
    ("cards", "build", "advice"),
    [
        ([("RTX 4070", "581.15", "8.9")], "cu132", "needs PyTorch's cu132 build"),
        ([("GTX 1660", "580.65.06", "7.5")], "cu132", "cu132"),
        ([("RTX 5090", "590.44", "12.0")], "cu132", "cu132"),
        ([("GTX 1050", "581.15", "6.1"), ("RTX 5070", "581.15", "12.0")], "cu132", "RTX 5070"),
        ([("RTX 4070", "572.16", "8.9")], "cpu", "has driver 572: update it to 580"),
        ([("RTX 2060", "472.12")], "cpu", "has driver 472: update it to 580"),
        ([("GTX 1080", "581.15", "6.1")], "cpu", "no build for the GTX 1080"),
        ([("GTX 970", "560.94", "5.2")], "cpu", "no build for the GTX 970"),
        ([("TITAN V", "581.15", "7.0")], "cpu", "no build for the TITAN V"),
    ],
)
def test_a_card_and_its_driver_choose_the_build(smi, cards, build, advice):
    smi(*cards)
    assert machine.torch_build(card := machine.nvidia_card()) == build
    assert advice in machine.why_unused(card, has_cuda=False)


def test_a_broken_driver_counts_as_no_card(smi):
    smi(("NVIDIA-SMI has failed", "because", "it"), status=9)
    assert machine.torch_build(machine.nvidia_card()) == "cpu"


@pytest.mark.skipif(not torch.version.cuda, reason="a CPU build says nothing of cards")
def test_the_cuda_build_and_its_cards_are_those_that_torch_says():
    assert f"cu{torch.version.cuda.replace('.', '')}" == machine.CUDA_BUILD
    kernels = torch.cuda.PYTORCH_RELEASES_CODE_CC[torch.version.cuda]["x86_64"]
    assert (min(kernels), max(kernels) // 10) == (10 * machine.CAPABILITIES[0], int(machine.CAPABILITIES[1]))


@pytest.mark.skipif(torch.cuda.is_available(), reason="a real card would run the kernel")
def test_a_card_without_kernels_is_not_taken_and_the_doctor_says_why(smi, monkeypatch):
    def no_kernel(*size, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    smi(("GTX 1080", "581.15", "6.1"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.version, "cuda", "13.2")
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert device.pick_device("auto").type == "cpu"
    assert "PyTorch has no build for the GTX 1080" in doctor.report()["Device"]
    with pytest.raises(FacecastError, match="no build for the GTX 1080"):
        device.pick_device("cuda")


@pytest.mark.parametrize(
    ("system", "processor", "release", "refusal"),
    [
        ("Darwin", "arm64", "14.0", None),
        ("Darwin", "arm64", "26.1", None),
        ("Darwin", "arm64", "13.7.2", "macOS 13.7.2: update to 14"),
        ("Darwin", "x86_64", "15.1", "Intel Macs"),
        ("Windows", "AMD64", "msvcp140.dll=44 vcruntime140_threads.dll=40", None),
        ("Windows", "AMD64", "msvcp140.dll=38 vcruntime140_threads.dll=38", "missing or too old"),
        ("Windows", "AMD64", "msvcp140.dll=44", r"Visual C\+\+ runtime.*vc_redist\.x64\.exe"),
        ("Windows", "AMD64", "", r"Visual C\+\+ runtime"),
        ("Windows", "ARM64", "", "Windows on arm64"),
        ("Linux", "aarch64", "2.28", None),
        ("Linux", "x86_64", "2.17", "glibc 2.17"),
        ("FreeBSD", "amd64", "", "FreeBSD on amd64"),
    ],
)
def test_an_unsupported_machine_is_refused_by_name(
    tmp_path, monkeypatch, system, processor, release, refusal
):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: processor)
    monkeypatch.setattr(platform, "mac_ver", lambda: (release,))
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", release))
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path))
    (tmp_path / "System32").mkdir()
    for name, minor in re.findall(r"(\S+)=(\d+)", release):
        fixed_file_info = struct.pack("<4I", 0xFEEF04BD, 0x10000, 14 << 16 | int(minor), 35112 << 16)
        (tmp_path / "System32" / name).write_bytes(b"MZ" + bytes(999) + fixed_file_info + bytes(99))
    if refusal:
        with pytest.raises(FacecastError, match=refusal):
            machine.check_supported()
    else:
        assert machine.check_supported() is None


def test_windows_gets_a_switch_interval_that_it_does_not_round_to_nothing(monkeypatch):
    intervals = []
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "setswitchinterval", intervals.append)
    tuning.tune_process.__wrapped__()
    assert int(intervals[0] * 1e6) // 1000 == 1


def test_a_card_is_told_to_keep_all_of_float32(monkeypatch):
    monkeypatch.delenv("NVIDIA_TF32_OVERRIDE")
    tuning.tune_process.__wrapped__()
    assert os.environ["NVIDIA_TF32_OVERRIDE"] == "0"
