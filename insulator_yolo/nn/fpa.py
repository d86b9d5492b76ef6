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

    Raises:
        InputError: If `ratio` leaves no channel, or either number is above 1.
    """

    def __init__(self, c1: int, ratio: float = 0.25, alpha: float = 0.1) -> None:
        super().__init__()
        require_range("ratio", ratio, 1 / c1, 1)
        require_range("alpha", alpha, 0, 1)
        code_width = max(int(c1 * ratio), 1)
        gate_width = max(code_width // 4, 1)
        self.encoder = Conv(c1, code_width, act=nn.SiLU())
        self.gate = nn.Sequential(
            nn.Conv2d(code_width, gate_width, 1),
            nn.ReLU(),
            nn.Conv2d(gate_width, code_width, 1),
            nn.Sigmoid(),
        )
        self.decoder = Conv(code_width, c1, act=False)
        self.alpha: nn.Parameter | None = nn.Parameter(torch.tensor([float(alpha)]))

    def forward(self, x: Tensor, codes: list[Tensor] | None = None) -> Tensor:
        """Enhance a map.

        Args:
            x: (B, C, H, W).
            codes: A list to which the code, Z in the paper, is appended.

        Returns:
            A map of the same shape.
        """
        code = self.encoder(x)
        if codes is not None:
            codes.append(code)
        gate = self.gate(code.mean((2, 3), keepdim=True))  # (B, code width, 1, 1)
        decoded = self.decoder(code * gate)
        if self.alpha is not None:
            decoded = decoded * self.alpha.type_as(x)
        return x + decoded

    def fold(self) -> None:
        """Move `alpha` into the decoder, once that has lost its BatchNorm."""
        if self.alpha is None or hasattr(self.decoder, "bn"):
            return
        for parameter in self.decoder.conv.parameters():
            parameter.data *= self.alpha.data
        self.alpha = None


def anomaly_terms(codes: list[Tensor], images: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Spread equation 9 over the positions of each code.

    Args:
        codes: The (B, C, h, w) code of each FPA.
        images: The network's input, in which the letterbox padding is found.

    Returns:
        For each code, the term and the weight of each position, both (B, 1, h, w). A picture's weights sum to 1 and
        leave out its padding.
    """
    picture_weights = PictureWeights(images)
    terms = []
    for code in codes:
        weights = picture_weights.of(code)
        code = code.float()
        deviation = code - _spatial_mean(code, weights)
        magnitude = code.abs().mean(1, keepdim=True)
        mean_magnitude = _spatial_mean(magnitude, weights)  # (B, 1, 1, 1)
        variance = deviation.square().mean(1, keepdim=True)
        terms.append((variance * mean_magnitude, weights))
    return terms


def anomaly_score(codes: list[Tensor], images: Tensor) -> Tensor:
    """Compute equation 9: spatial variance times mean absolute activation, averaged over the codes.

    Args:
        codes: The (B, C, h, w) code of each FPA.
        images: The network's input, whose letterbox padding does not count.

    Returns:
        (B,) scores.
    """
    scores = []
    for term, weights in anomaly_terms(codes, images):
        scores.append((term * weights).sum((1, 2, 3)))
    return torch.stack(scores).mean(0)


def _spatial_mean(maps: Tensor, weights: Tensor) -> Tensor:
    return (maps * weights).sum((2, 3), keepdim=True)
