"""AE-YOLO's feature pyramid autoencoder (equations 1 to 4), and the anomaly score of its codes (equation 9)."""

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from insulator_yolo.nn.padding import PictureWeights
from insulator_yolo.nn.registry import layer, require_range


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
        self.alpha: nn.Parameter | None = nn.Parameter(torch.tensor([float(alpha)]))

    def forward(self, x: Tensor, codes: list[Tensor] | None = None) -> Tensor:
        """The enhanced map. The code, Z in the paper, is appended to `codes`."""
        code = self.encoder(x)
        if codes is not None:
            codes.append(code)
        decoded = self.decoder(code * self.gate(code.mean((2, 3), keepdim=True)))
        return x + (decoded if self.alpha is None else decoded * self.alpha.type_as(x))

    def fold(self) -> None:
        if self.alpha is not None and not hasattr(self.decoder, "bn"):
            for parameter in self.decoder.conv.parameters():
                parameter.data *= self.alpha.data
            self.alpha = None


def anomaly_terms(codes: list[Tensor], images: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each code, equation 9 spread over its positions, and the weight of each position. Both are (B, 1, h, w).

    A picture's weights sum to 1 and leave out its letterbox padding.
    """
    weights, terms = PictureWeights(images), []
    for code in codes:
        code, weight = code.float(), weights.of(code)
        deviation = code - (code * weight).sum((2, 3), keepdim=True)
        size = (code.abs().mean(1, keepdim=True) * weight).sum((2, 3), keepdim=True)
        terms.append((deviation.square().mean(1, keepdim=True) * size, weight))
    return terms


def anomaly_score(codes: list[Tensor], images: Tensor) -> Tensor:
    """(B,): spatial variance times mean absolute activation, averaged over the codes."""
    return torch.stack([(term * weight).sum((1, 2, 3)) for term, weight in anomaly_terms(codes, images)]).mean(0)
