"""The layers. Checkpoints store these modules' paths, class names and attribute names, so none may change."""

from insulator_yolo.nn import anchor_head, backbone, cbam, fpa, mfca, mlla, routing  # noqa: F401
from insulator_yolo.nn.registry import LAYERS

__all__ = ["LAYERS"]
