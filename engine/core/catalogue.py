"""The published checkpoints."""

from dataclasses import dataclass

HUB = "https://huggingface.co"
MIRROR = "https://github.com/graphemecluster/first-order-model-demo/releases/download/checkpoints"
FOMM_LICENCE = "Code MIT; no separate terms for the weights; trained on VoxCeleb"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    model: str
    filename: str
    summary: str
    megabytes: int
    licence: str
    hashes: tuple[str, ...]
    """`algorithm:digest` for each copy in circulation."""
    page: str
    """Where its authors publish it."""
    addresses: tuple[str, ...] = ()
    """Direct downloads, tried in turn. Without any, the file comes from `page` and is imported."""


SPEECH = Checkpoint(
    name="speech",
    model="speech",
    filename="whisper-tiny.safetensors",
    summary="OpenAI's Whisper tiny, which hears a voice so that it can drive the lips",
    megabytes=151,
    licence="Apache-2.0, OpenAI",
    hashes=("sha256:7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",),
    page=f"{HUB}/openai/whisper-tiny",
    # The hash is that of this revision. A mirror may have only the main branch.
    addresses=tuple(
        f"{HUB}/openai/whisper-tiny/resolve/{revision}/model.safetensors"
        for revision in ("169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "main")
    ),
)

CATALOGUE = (
    Checkpoint(
        name="vox",
        model="fomm",
        filename="vox-cpk.pth.tar",
        summary="FOMM for faces, as in its paper",
        megabytes=729,
        licence=FOMM_LICENCE,
        hashes=("sha256:abb41ab1f279f26326c0d6e4d20702de6658364665aa1313daa7a63e89ea2b23",),
        page="https://github.com/AliaksandrSiarohin/first-order-model",
        addresses=(
            f"{MIRROR}/vox-cpk.pth.tar",
            "https://qaihub-public-assets.s3.us-west-2.amazonaws.com/qai-hub-models/models/fomm/v1/vox-cpk.pth.tar",
        ),
    ),
    Checkpoint(
        name="vox-adv",
        model="fomm",
        filename="vox-adv-cpk.pth.tar",
        summary="FOMM for faces, with 50 more epochs against a discriminator",
        megabytes=751,
        licence=FOMM_LICENCE,
        # The authors' file, and Avatarify's copy of it without the optimiser.
        hashes=("md5:46b26eabacbcf1533ac66dc5cf234c5e", "md5:8a45a24037871c045fbb8a6a8aa95ebc"),
        page="https://github.com/AliaksandrSiarohin/first-order-model",
        addresses=(
            f"{MIRROR}/vox-adv-cpk.pth.tar",
            "https://openavatarify.s3-avatarify.com/weights/vox-adv-cpk.pth.tar",
        ),
    ),
    Checkpoint(
        name="motrans-vox",
        model="ria-net",
        filename="voxceleb.pth.tar",
        summary="MoTrans for faces, the network that RIA-Net extends",
        megabytes=706,
        licence="None stated; trained on VoxCeleb",
        hashes=("sha256:7a75fa62c0cd87b53cc0ebf596001dcb0572f763493444e0941af6ef9b156866",),
        page="https://github.com/JialeTao/MTIA",
    ),
    SPEECH,
)
