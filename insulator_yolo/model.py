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


def has_fpa(model: nn.Module) -> bool:
    """Whether a model has autoencoders, and so an anomaly score."""
    return any(isinstance(m, FPA) for row in model.model for m in _repeats(row))  # type: ignore[union-attr]


def _repeats(row: nn.Module) -> list[nn.Module]:
    return list(row) if type(row) is nn.Sequential else [row]


@stored
class Detector(DetectionModel):
    """A `DetectionModel` that hands its FPAs' codes to the loss, and augments with any head."""

    def _predict_once(self, x: Tensor, profile: bool = False, embed: list[int] | None = None) -> Any:
        if profile or embed or not has_fpa(self):
            return super()._predict_once(x, profile, embed)
        y: Any = x
        saved: list[Any] = []
        codes: list[Tensor] = []
        for row in self.model:
            if row.f != -1:
                y = saved[row.f] if isinstance(row.f, int) else [y if j == -1 else saved[j] for j in row.f]
            if isinstance(_repeats(row)[0], FPA):
                for fpa in _repeats(row):
                    y = fpa(y, codes)
            else:
                y = row(y)
            saved.append(y if row.i in self.save else None)
        if isinstance(y, Tensor):  # an export
            return (y, anomaly_score(codes, x)) if self.model[-1].format in FORMATS_WITH_ANOMALY else y
        (y if isinstance(y, dict) else y[1])["codes"] = codes
        return y

    def _predict_augment(self, x: Tensor) -> Any:
        """Ultralytics' three passes, which it grants only to its own plain head."""
        if self.end2end:
            return super()._predict_augment(x)
        passes = []
        for scale, flip in ((1, None), (0.83, 3), (0.67, None)):
            view = scale_img(x.flip(flip) if flip else x, scale, gs=int(self.stride.max()))
            passes.append(self._descale_pred(self._predict_once(view)[0], flip, scale, x.shape[-2:]))
        return torch.cat(self._clip_augmented(passes), -1), None

    def fuse(self, verbose: bool = True, imgsz: Any = 640) -> Detector:
        """Ultralytics' fusing, then that of our layers. A layer takes part by having `fold` or `fold_into`."""
        super().fuse(verbose=False)
        for module in list(self.modules()):
            if hasattr(module, "fold"):
                module.fold()
        for i, (row, after) in enumerate(pairwise(list(self.model))):
            conv = after.cv1 if isinstance(after, C2f) else after
            sole_reader = after.f == -1 and row.i not in self.save and type(conv) is Conv and conv.conv.groups == 1
            if hasattr(row, "fold_into") and sole_reader:
                self.model[i] = folded = row.fold_into(conv.conv)
                vars(folded).update({key: getattr(row, key) for key in ("i", "f", "type", "np")})
        self.info(verbose=verbose, imgsz=imgsz)
        return self

    def init_criterion(self) -> Any:
        settings = LossSettings.from_yaml(self.yaml)
        view = copy(self)  # the same layers, with the YAML's gains in place of the training arguments'
        view.args = copy(self.args)
        for gain in ("box", "cls"):
            if getattr(settings, gain) is not None:
                setattr(view.args, gain, getattr(settings, gain))
        anchored = isinstance(self.model[-1], AnchorDetect)
        detection = AnchorLoss(view, settings) if anchored else DetectionModel.init_criterion(view)
        return WithAutoencoderTerm(detection, settings) if has_fpa(self) else detection


def adopt(model: Any) -> None:
    """Make a freshly parsed model a `Detector`. Models for other tasks keep their class."""
    LossSettings.from_yaml(model.yaml)  # a mistake shows now, not after the dataset is scanned
    if type(model) is DetectionModel:
        model.__class__ = Detector
    elif not isinstance(model, Detector) and (has_fpa(model) or isinstance(model.model[-1], AnchorDetect)):
        raise InputError(
            f"{model.yaml.get('yaml_file', 'Model YAML')}: FPA and AnchorDetect bring their own loss, which a "
            f"{type(model).__name__} would leave out. Use a detection head, or subclass insulator_yolo.model.Detector"
        )
