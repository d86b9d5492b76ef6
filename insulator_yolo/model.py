"""The class of every detection model that has one of our layers. Checkpoints store its path."""

from copy import copy
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import C2f, Conv
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.torch_utils import scale_img

from insulator_yolo.errors import InputError
from insulator_yolo.loss import AnchorLoss, LossSettings, WithAutoencoderTerm
from insulator_yolo.nn.anchor_head import AnchorDetect
from insulator_yolo.nn.fpa import FPA, anomaly_score
from insulator_yolo.nn.registry import stored

FORMATS_WITH_ANOMALY = ("onnx", "openvino", "torchscript")
AUGMENTED_VIEWS = ((1, None), (0.83, 3), (0.67, None))  # Ultralytics' own: a scale, and the axis to flip

# What Ultralytics' parser notes on the module of each YAML row: its number, inputs, class path and parameter count.
ROW_ATTRIBUTES = ("i", "f", "type", "np")


@stored
class Detector(DetectionModel):
    """A `DetectionModel` that hands its FPAs' codes to the loss, and augments with any head."""

    def _predict_once(self, x: Tensor, profile: bool = False, embed: list[int] | int | None = None) -> Any:
        if profile or embed or not has_fpa(self):
            return super()._predict_once(x, profile, embed)
        output, codes = self._run_rows(x)
        if isinstance(output, Tensor):  # an export
            if self.model[-1].format in FORMATS_WITH_ANOMALY:
                return output, anomaly_score(codes, x)
            return output
        raw_outputs = output if isinstance(output, dict) else output[1]
        raw_outputs["codes"] = codes
        return output

    def _run_rows(self, images: Tensor) -> tuple[Any, list[Tensor]]:
        """The head's output, and the code of each FPA on the way to it."""
        output: Any = images
        saved: list[Any] = []
        codes: list[Tensor] = []
        for row in self.model:
            output = input_of(row, output, saved)
            if _is_fpa(row):
                for fpa in _repeats(row):
                    output = fpa(output, codes)
            else:
                output = row(output)
            saved.append(output if row.i in self.save else None)
        return output, codes

    def _predict_augment(self, x: Tensor, embed: int | None = None) -> Any:
        """Ultralytics' three passes, which it grants only to its own plain head."""
        if self.end2end or embed:
            return super()._predict_augment(x, embed)
        stride = int(self.stride.max())
        passes = []
        for scale, flip_axis in AUGMENTED_VIEWS:
            flipped = x.flip(flip_axis) if flip_axis else x
            view = scale_img(flipped, scale, gs=stride)
            boxes = self._predict_once(view)[0]
            passes.append(self._descale_pred(boxes, flip_axis, scale, x.shape[-2:]))
        passes = self._clip_augmented(passes)
        return torch.cat(passes, -1), None

    def fuse(self, verbose: bool = True, imgsz: Any = 640) -> Detector:
        """Fuse Ultralytics' layers and then ours, for inference. A layer takes part by having `fold` or `fold_into`.

        Args:
            verbose: Whether to log the model's summary.
            imgsz: The input size for the summary's FLOPs.

        Returns:
            This model.
        """
        super().fuse(verbose=False)
        for module in list(self.modules()):
            if hasattr(module, "fold"):
                module.fold()
        for row, next_row in pairwise(list(self.model)):
            if hasattr(row, "fold_into"):
                self._fold_into_next(row, next_row)
        self.info(verbose=verbose, imgsz=imgsz)
        return self

    def _fold_into_next(self, row: Any, next_row: Any) -> None:
        """Move a row's weights into the next row's first convolution, if that is all that reads it."""
        block = next_row.cv1 if isinstance(next_row, C2f) else next_row
        is_only_reader = next_row.f == -1 and row.i not in self.save
        is_plain_conv = type(block) is Conv and block.conv.groups == 1
        if not (is_only_reader and is_plain_conv):
            return
        folded = row.fold_into(block.conv)
        for name in ROW_ATTRIBUTES:
            setattr(folded, name, getattr(row, name))
        self.model[row.i] = folded

    def init_criterion(self) -> Any:
        """Return the loss that suits the head, with the autoencoder term if the model has FPAs."""
        settings = LossSettings.from_yaml(self.yaml)
        with_gains = copy(self)  # the same layers, with the YAML's gains in place of the training arguments'
        with_gains.args = copy(self.args)
        if settings.box is not None:
            with_gains.args.box = settings.box
        if settings.cls is not None:
            with_gains.args.cls = settings.cls

        if isinstance(self.model[-1], AnchorDetect):
            detection_loss = AnchorLoss(with_gains, settings)
        else:
            detection_loss = DetectionModel.init_criterion(with_gains)
        if has_fpa(self):
            return WithAutoencoderTerm(detection_loss, settings)
        return detection_loss


def adopt(model: Any) -> None:
    """Make a freshly parsed detection model a `Detector`. Models for other tasks keep their class.

    Args:
        model: An Ultralytics model whose YAML is one of ours.

    Raises:
        InputError: If the YAML's `loss` is wrong, or the model has layers whose loss its class would leave out.
    """
    LossSettings.from_yaml(model.yaml)  # a mistake shows now, not after the dataset is scanned
    if type(model) is DetectionModel:
        model.__class__ = Detector
    if isinstance(model, Detector):
        return
    if has_fpa(model) or isinstance(model.model[-1], AnchorDetect):
        file = model.yaml.get("yaml_file", "Model YAML")
        raise InputError(
            f"{file}: FPA and AnchorDetect bring their own loss, which a "
            f"{type(model).__name__} would leave out. Use a detection head, or subclass insulator_yolo.model.Detector"
        )


def has_fpa(model: Any) -> bool:
    """Tell whether a model has autoencoders, and so an anomaly score.

    Args:
        model: The network itself, as in `YOLO(...).model`.

    Returns:
        Whether any row of its YAML is an FPA.
    """
    return any(map(_is_fpa, model.model))


def _is_fpa(row: nn.Module) -> bool:
    return any(isinstance(module, FPA) for module in _repeats(row))


def _repeats(row: nn.Module) -> list[nn.Module]:
    """The parser wraps a row that repeats in a `Sequential`."""
    return list(row) if type(row) is nn.Sequential else [row]


def input_of(row: Any, previous: Any, saved: list) -> Any:
    """What the row's `from` names: the previous row's output, a saved one, or a list of these."""

    def output_of(source: int) -> Any:
        return previous if source == -1 else saved[source]

    if isinstance(row.f, int):
        return output_of(row.f)
    return [output_of(source) for source in row.f]
