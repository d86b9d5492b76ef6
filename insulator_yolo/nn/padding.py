"""Telling a picture from the grey padding that Ultralytics letterboxes it in."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LETTERBOX_GREY = 114 / 255
GATE_CLASSES = ("SqueezeExcite", "SEModule")  # timm's

warnings.filterwarnings("ignore", category=torch.jit.TracerWarning, module=__name__)  # strides are constants
_current = threading.local()  # what timm's modules cannot be passed as an argument


def _lines_with_picture(images: Tensor, along: int) -> Tensor:
    """0 for the lines along this axis that are letterbox grey from end to end, else 1."""
    # Reducing comes first, which is faster. NCNN also crashes if arithmetic is done on its input in place.
    highest = images.amax(along, keepdim=True).amax(1, keepdim=True)
    lowest = images.amin(along, keepdim=True).amin(1, keepdim=True)
    levels_from_grey = 255 * torch.maximum(highest - LETTERBOX_GREY, LETTERBOX_GREY - lowest)
    step = (10 * levels_from_grey - 5).clamp(0, 1)  # at half a level of grey. NCNN has neither > nor casts.
    return step if step.dtype == torch.float else step.float()


def content_window(image: Tensor) -> tuple[slice, slice] | None:
    """Find the picture inside its letterbox padding.

    Args:
        image: (C, H, W), from 0 to 1.

    Returns:
        The picture's rows and columns, or None if the image is all grey.
    """
    spans = []
    for along in (3, 2):
        has_picture = _lines_with_picture(image[None], along).flatten()
        lines = has_picture.nonzero().flatten().tolist()
        if not lines:
            return None
        spans.append(slice(lines[0], lines[-1] + 1))
    rows, columns = spans
    return rows, columns


class PictureWeights:
    """Weights for averaging any feature map of some images over the pictures alone.

    Args:
        images: (B, C, H, W) letterboxed pictures, from 0 to 1.
    """

    def __init__(self, images: Tensor) -> None:
        self.rows = _lines_with_picture(images, along=3)  # (B, 1, H, 1)
        self.columns = _lines_with_picture(images, along=2)  # (B, 1, 1, W)
        self.by_stride: dict[int, Tensor] = {}

    def of(self, maps: Tensor) -> Tensor:
        """Weigh each position by how much of it is picture.

        Args:
            maps: (B, C, h, w) features of the images.

        Returns:
            (B, 1, h, w) weights in fp32. Each picture's sum to 1.
        """
        stride = int(self.rows.shape[2] // maps.shape[2])
        if stride not in self.by_stride:
            rows = F.avg_pool2d(self.rows, (stride, 1))
            columns = F.avg_pool2d(self.columns, (1, stride))
            weights = rows * columns
            total = weights.sum((2, 3), keepdim=True)
            self.by_stride[stride] = weights / total.clamp(min=1e-6)
        return self.by_stride[stride]


def hide_padding_from_gates(network: nn.Module) -> None:
    """Let a network's squeeze-and-excitation gates average over the picture alone, inside `padding_hidden`.

    Padding would otherwise change every gate, and with them the features of the whole picture.

    Args:
        network: A timm network, whose gates get hooks.
    """
    for module in network.modules():
        if type(module).__name__ in GATE_CLASSES:
            first_layer = next(module.children())
            module.register_forward_pre_hook(_average)
            first_layer.register_forward_pre_hook(_substitute)


@contextmanager
def padding_hidden(images: Tensor) -> Iterator[None]:
    """Inside this block and on this thread, the gates ignore the padding of these images.

    Args:
        images: The (B, C, H, W) input that the network is about to get, from 0 to 1.
    """
    _current.weights = PictureWeights(images)
    try:
        yield
    finally:
        _current.weights = None
        _current.average = None


def _average(_gate: nn.Module, inputs: tuple[Tensor]) -> None:
    """Note the average of a gate's input over the picture."""
    picture_weights = getattr(_current, "weights", None)
    if picture_weights is None:
        return
    (x,) = inputs
    weights = picture_weights.of(x).type_as(x).flatten(2)  # (B, 1, HW)
    positions = x.flatten(2).transpose(1, 2)  # (B, HW, C)
    average = (weights @ positions).transpose(1, 2)  # (B, C, 1)
    _current.average = average[..., None]


def _substitute(_first_layer: nn.Module, _inputs: tuple[Tensor]) -> Tensor | None:
    """Hand that average to the gate's first layer, in place of the average over everything."""
    return getattr(_current, "average", None)
