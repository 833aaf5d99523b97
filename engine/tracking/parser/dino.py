"""The first layers of DINOv2 small (Oquab et al., 2023), frozen. They know real faces, hair and hands."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HEADS, PATCH = 384, 6, 14
TOKENS = 14
"""Across and down."""
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Block(nn.Module):
    def __init__(self, stored: dict[str, Tensor]) -> None:
        """`stored` is one layer of the checkpoint. Its layer scales are folded into the projections."""
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        self.qkv, self.mix = (
            nn.Linear(WIDTH, 3 * WIDTH, device="meta"),
            nn.Linear(WIDTH, WIDTH, device="meta"),
        )
        self.widen, self.narrow = (
            nn.Linear(WIDTH, 4 * WIDTH, device="meta"),
            nn.Linear(4 * WIDTH, WIDTH, device="meta"),
        )
        state: dict[str, Tensor] = {}
        for kind in ("weight", "bias"):
            scales = [
                stored[f"layer_scale{n}.lambda1"].view((-1, 1) if kind == "weight" else -1) for n in (1, 2)
            ]
            parts = {
                "norm1": stored[f"norm1.{kind}"],
                "qkv": torch.cat(
                    [stored[f"attention.attention.{name}.{kind}"] for name in ("query", "key", "value")]
                ),
                "mix": scales[0] * stored[f"attention.output.dense.{kind}"],
                "norm2": stored[f"norm2.{kind}"],
                "widen": stored[f"mlp.fc1.{kind}"],
                "narrow": scales[1] * stored[f"mlp.fc2.{kind}"],
            }
            # Denormal numbers, of which these weights make many, are slow on a CPU.
            state |= {f"{name}.{kind}": part * (part.abs() > 1e-12) for name, part in parts.items()}
        self.load_state_dict(state, assign=True)

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(tokens)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        return tokens + self.narrow(functional.gelu(self.widen(self.norm2(tokens))))


class Dino(nn.Module):
    first: Tensor
    places: Tensor

    def __init__(self, checkpoint: Path, layers: int) -> None:
        super().__init__()
        with safe_open(checkpoint, "pt") as file:

            def under(prefix: str) -> dict[str, Tensor]:
                names = (name for name in file.keys() if name.startswith(prefix))  # noqa: SIM118
                return {name.removeprefix(prefix): file.get_tensor(name) for name in names}

            self.blocks = nn.ModuleList(Block(under(f"encoder.layer.{layer}.")) for layer in range(layers))
            stored = under("embeddings.")
        weight = stored["patch_embeddings.projection.weight"] / torch.tensor(DEVIATION)[:, None, None]
        bias = stored["patch_embeddings.projection.bias"] - weight.sum((2, 3)) @ torch.tensor(MEAN)
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH, device="meta")
        self.patches.load_state_dict({"weight": weight, "bias": bias}, assign=True)
        first, places = stored["position_embeddings"].tensor_split([1], 1)
        side = round(places.shape[1] ** 0.5)
        places = functional.interpolate(places.mT.unflatten(2, (side, side)), TOKENS, mode="bicubic")
        self.register_buffer("first", stored["cls_token"] + first)
        self.register_buffer("places", places)
        self.requires_grad_(False)

    def forward(self, images: Tensor, taps: Sequence[int]) -> list[Tensor]:
        """(B, WIDTH, TOKENS, TOKENS) after each of so many layers, from square RGB in 0..1."""
        images = functional.interpolate(images, TOKENS * PATCH, mode="bilinear")
        patches = (self.patches(images) + self.places).flatten(2).mT
        tokens, found = torch.cat([self.first.expand(len(images), -1, -1), patches], 1), []
        for layer, block in zip(range(1, max(taps) + 1), self.blocks, strict=False):
            tokens = block(tokens)
            if layer in taps:
                found.append(functional.layer_norm(tokens[:, 1:], (WIDTH,)).mT.unflatten(2, (TOKENS, TOKENS)))
        return found
