"""The losses on motion. Coordinates run from -1 to 1 across the crop."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ...models.keypoint.coordinates import coordinate_grid, inverse, resized
from ...models.keypoint.dense_motion import Field
from ...models.keypoint.network import Motion

CLOSE_UP = 48
FEATURES = (slice(36, 42), slice(42, 48), slice(48, 68))


def random_affines(like: Tensor) -> Tensor:
    """A small (2, 3) disturbance for each image of `like`."""
    return (torch.eye(2, 3) + 0.05 * torch.randn(len(like), 2, 3)).to(like.device)


def transform(affines: Tensor, points: Tensor) -> Tensor:
    """(B, 2, 3) applied to (B, N, 2), in full precision even under autocast."""
    return (affines[:, None, :, :2] * points[:, :, None]).sum(-1) + affines[:, None, :, 2]


def disturb(affines: Tensor, images: Tensor, landmarks: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """Images that show at x what `images` show at `affines`(x), and their landmarks."""
    with torch.autocast(images.device.type, enabled=False):
        grid = F.affine_grid(affines, list(images.shape), align_corners=False)
        moved = F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)
        if landmarks is None:
            return moved, None
        return moved, (landmarks - affines[:, None, :, 2]) @ inverse(affines[..., :2]).mT


def equivariance(original: Motion, disturbed: Motion, affines: Tensor) -> Tensor:
    """Eq. 13, with the affines as well as the points: the parts must move as the image was moved."""
    with torch.autocast(affines.device.type, enabled=False):
        round_trip = inverse(original.jacobians) @ affines[:, None, :, :2] @ disturbed.jacobians
    identity = torch.eye(2, device=affines.device)
    return (
        F.l1_loss(transform(affines, disturbed.points), original.points)
        + (round_trip - identity).abs().mean()
    )


def close_ups(images: Tensor, landmarks: Tensor) -> Tensor:
    """(3 * B, 3, CLOSE_UP, CLOSE_UP): the eyes and the mouth, which count for little in a whole frame."""
    centres = torch.stack([landmarks[:, part].mean(1) for part in FEATURES], dim=1)
    reach = (centres[:, 2] - centres[:, :2].mean(1)).norm(dim=1)[:, None] * centres.new_tensor(
        [0.3, 0.3, 0.55]
    )
    square = coordinate_grid(images[..., :CLOSE_UP, :CLOSE_UP])
    grid = centres[:, :, None, None] + reach[..., None, None, None] * square
    patches = F.grid_sample(images, grid.flatten(1, 2), align_corners=False)
    return patches.unflatten(2, (len(FEATURES), -1)).transpose(1, 2).flatten(0, 1)


def foreground(masks: Tensor) -> Tensor:
    """Eq. 14: the parts should claim no more than they need. The masks sum to 1, so its terms are equal."""
    return 2 * (1 - masks[:, 0]).mean()


def concentration(masks: Tensor) -> Tensor:
    """Eq. 15: the mean squared distance of a part's mask from its centre."""
    parts = masks[:, 1:].flatten(2)
    shares = parts / (parts.sum(-1, keepdim=True) + 1e-6)
    x, y = coordinate_grid(masks).flatten(0, 1).T
    centre_squared = (shares * x).sum(-1).square() + (shares * y).sum(-1).square()
    return ((shares * (x.square() + y.square())).sum(-1) - centre_squared).mean()


def forecast_error(forecast: Motion, motion: Motion) -> Tensor:
    """Each frame's forecast against the next frame's motion; both are (B, T, ...)."""
    errors = [
        F.l1_loss(guess[:, :-1], truth[:, 1:].detach()) for guess, truth in zip(forecast, motion, strict=True)
    ]
    return errors[0] + errors[1]


def flow_error(field: Field, teacher: Tensor) -> Tensor:
    """Against a (B, 4, h, w) teacher: the flow, 1 where the source shows, and 1 if those are known."""
    flow, visible, _ = resized(teacher, field.occlusion).split([2, 1, 1], dim=1)
    return ((field.flow.permute(0, 3, 1, 2) - flow).abs() * visible).mean()


def occlusion_error(field: Field, teacher: Tensor) -> Tensor:
    _, visible, known = resized(teacher, field.occlusion).split([2, 1, 1], dim=1)
    return F.binary_cross_entropy_with_logits(field.occlusion.logit(1e-6), visible, weight=known)
