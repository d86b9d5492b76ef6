"""Telling a picture from the grey padding that Ultralytics letterboxes it in."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LETTERBOX_GREY = 114 / 255

warnings.filterwarnings("ignore", category=torch.jit.TracerWarning, module=__name__)  # strides are constants
_current = threading.local()  # what timm's modules cannot be passed as an argument


def _picture_lines(images: Tensor) -> tuple[Tensor, Tensor]:
    """(B, 1, H, 1) and (B, 1, 1, W): 0 for rows and columns that are letterbox grey from end to end, else 1."""

    def line(axis: int) -> Tensor:
        # Reducing comes first, which is faster. NCNN also crashes if arithmetic is done on its input in place.
        high = images.amax(axis, keepdim=True).amax(1, keepdim=True)
        low = images.amin(axis, keepdim=True).amin(1, keepdim=True)
        levels = 255 * torch.maximum(high - LETTERBOX_GREY, LETTERBOX_GREY - low)
        step = (10 * levels - 5).clamp(0, 1)  # at half a level of grey. NCNN has neither > nor casts.
        return step if step.dtype == torch.float else step.float()

    return line(3), line(2)


def content_window(image: Tensor) -> tuple[slice, slice] | None:
    """The rows and columns of a (C, H, W) image that lie inside its letterbox padding, or None if it is all grey."""
    rows, columns = (line.flatten().nonzero().flatten().tolist() for line in _picture_lines(image[None]))
    return (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)) if rows else None


class PictureWeights:
    """Weights for averaging any feature map of these images over the pictures alone."""

    def __init__(self, images: Tensor) -> None:
        self.rows, self.columns = _picture_lines(images)
        self.by_stride: dict[int, Tensor] = {}

    def of(self, maps: Tensor) -> Tensor:
        """(B, 1, h, w) in fp32. Each picture's sum to 1."""
        stride = int(self.rows.shape[2] // maps.shape[2])
        if stride not in self.by_stride:
            weights = F.avg_pool2d(self.rows, (stride, 1)) * F.avg_pool2d(self.columns, (1, stride))
            self.by_stride[stride] = weights / weights.sum((2, 3), keepdim=True).clamp(min=1e-6)
        return self.by_stride[stride]


def hide_padding_from_gates(network: nn.Module) -> None:
    """Let a timm network's squeeze-and-excitation gates average over the picture alone, inside `padding_hidden`.

    Padding would otherwise change every gate, and with them the features of the whole picture.
    """
    for module in network.modules():
        if type(module).__name__ in ("SqueezeExcite", "SEModule"):
            module.register_forward_pre_hook(_average)
            next(module.children()).register_forward_pre_hook(_substitute)


@contextmanager
def padding_hidden(images: Tensor) -> Iterator[None]:
    _current.weights = PictureWeights(images)
    try:
        yield
    finally:
        _current.weights = _current.average = None


def _average(_gate: nn.Module, inputs: tuple[Tensor]) -> None:
    if weights := getattr(_current, "weights", None):
        (x,) = inputs
        _current.average = (weights.of(x).type_as(x).flatten(2) @ x.flatten(2).transpose(1, 2)).transpose(1, 2)[
            ..., None
        ]


def _substitute(_first_layer: nn.Module, _inputs: tuple[Tensor]) -> Tensor | None:
    return getattr(_current, "average", None)
