"""A layer of your own. INSULATOR_YOLO_LAYERS=my_layers.py makes it known to `yolo` and `insulator-yolo`."""

from torch import Tensor, nn

import insulator_yolo


@insulator_yolo.layer
class ECA(nn.Module):
    """Efficient channel attention (Wang et al., 2020): each channel is gated by its neighbours' averages.

    Args:
        c1: The input's width, which the parser fills in. The output is as wide.
        kernel: How many channels a gate sees. It must be odd.
    """

    def __init__(self, c1: int, kernel: int = 3) -> None:
        super().__init__()
        self.mix = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        averages = x.mean((2, 3))[:, None]  # (B, 1, C)
        gates = self.mix(averages).sigmoid().transpose(1, 2)  # (B, C, 1)
        return x * gates[..., None]
