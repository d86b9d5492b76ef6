"""AE-YOLO's feature pyramid autoencoder (equations 1 to 4), and the anomaly score of its codes (equation 9)."""

import warnings

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from insulator_yolo.nn.registry import layer, require_range

LETTERBOX_GREY = 114 / 255


@layer
class FPA(nn.Module):
    """Compress a map, gate the code by channel, decode it and add it back.

    Args:
        c1: Input and output channels.
        ratio: The code's width as a share of `c1`.
        alpha: The starting value of the learned factor on the decoded map.
    """

    def __init__(self, c1: int, ratio: float = 0.25, alpha: float = 0.1) -> None:
        super().__init__()
        require_range("ratio", ratio, 1 / c1, 1)
        require_range("alpha", alpha, 0, 1)
        code = max(int(c1 * ratio), 1)
        hidden = max(code // 4, 1)
        self.encoder = Conv(c1, code, act=nn.SiLU())
        self.gate = nn.Sequential(nn.Conv2d(code, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, code, 1), nn.Sigmoid())
        self.decoder = Conv(code, c1, act=False)
        self.alpha = nn.Parameter(torch.tensor([float(alpha)]))

    def forward(self, x: Tensor, codes: list[Tensor] | None = None) -> Tensor:
        """The enhanced map. The code, Z in the paper, is appended to `codes`."""
        code = self.encoder(x)
        if codes is not None:
            codes.append(code)
        decoded = self.decoder(code * self.gate(code.mean((2, 3), keepdim=True)))
        return torch.addcmul(x, decoded, self.alpha.type_as(x))


def _picture_lines(images: Tensor) -> tuple[Tensor, Tensor]:
    """(B, 1, H, 1) and (B, 1, 1, W): 0 for rows and columns that are letterbox grey from end to end, else 1."""
    difference = (images - LETTERBOX_GREY).abs()
    rows, columns = (difference.amax(axis, keepdim=True).amax(1, keepdim=True) > 0.5 / 255 for axis in (3, 2))
    return rows.float(), columns.float()


def content_window(image: Tensor) -> tuple[slice, slice] | None:
    """The rows and columns of a (C, H, W) image that lie inside its letterbox padding, or None if it is all grey."""
    rows, columns = (line.flatten().nonzero().flatten().tolist() for line in _picture_lines(image[None]))
    return (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)) if rows else None


def anomaly_terms(codes: list[Tensor], images: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each code, equation 9 spread over its positions, and the weight of each position. Both are (B, 1, h, w).

    A picture's weights sum to 1 and leave out its letterbox padding.
    """
    mask, terms = torch.mul(*_picture_lines(images)), []
    for code in codes:
        code = code.float()
        with warnings.catch_warnings(action="ignore", category=torch.jit.TracerWarning):  # the stride is a constant
            weight = F.avg_pool2d(mask, int(images.shape[2]) // int(code.shape[2]))
        weight = weight / weight.sum((2, 3), keepdim=True).clamp(min=1e-6)
        deviation = code - (code * weight).sum((2, 3), keepdim=True)
        size = (code.abs().mean(1, keepdim=True) * weight).sum((2, 3), keepdim=True)
        terms.append((deviation.square().mean(1, keepdim=True) * size, weight))
    return terms


def anomaly_score(codes: list[Tensor], images: Tensor) -> Tensor:
    """(B,): spatial variance times mean absolute activation, averaged over the codes."""
    return torch.stack([(term * weight).sum((1, 2, 3)) for term, weight in anomaly_terms(codes, images)]).mean(0)
