"""The trainer that our models get under `yolo train`, and stock models through `trainer=`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map_only
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.modules import Detect
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import DEFAULT_CFG, LOGGER, colorstr
from ultralytics.utils.torch_utils import unwrap_model

from insulator_yolo.errors import InputError
from insulator_yolo.files.atomic import replacing
from insulator_yolo.nn.anchor_head import AnchorDetect
from insulator_yolo.nn.backbone import TimmBackbone
from insulator_yolo.runtime import cpu
from insulator_yolo.runtime.overrides import keep_pictures
from insulator_yolo.training.crop_steps import CropSteps
from insulator_yolo.training.crops import CropDataset

CORES_PER_LOADER = 8  # loading a picture is about a tenth of the work of training on it


def _predict_in_bf16(predict: Callable, *args: Any, **kwargs: Any) -> Any:
    """Run the network in bf16 and hand the loss fp32: bf16 cannot tell neighbouring pixels apart beyond 256."""
    with torch.autocast("cpu", torch.bfloat16):
        return tree_map_only(torch.Tensor, torch.Tensor.float, predict(*args, **kwargs))


def _start_with_small_boxes(head: Any) -> None:
    """Make a fresh stock head predict boxes 3 cells wide, not 15.

    The assigner scores a match by its IoU to the sixth power. A defect inside a box of 15 cells scores about 0, so it
    would give no gradient until training on larger objects had shrunk the boxes.
    """
    if isinstance(head, Detect) and getattr(head, "reg_max", 1) > 1:
        for branch in (*head.cv2, *getattr(head, "one2one_cv2", ())):
            branch[-1].bias.data[:] = -0.5 * torch.arange(head.reg_max).repeat(4)


class Trainer(DetectionTrainer):
    """Ultralytics' detection trainer, made fast on a CPU and safe with users' files.

    On a CPU it uses every core, channels-last tensors, reused memory, and bf16 where the CPU has it natively.
    `amp=False` gives fp32. On any device it never rewrites a picture, and a kill cannot tear a checkpoint.

    Examples:
        >>> YOLO("yolo11n.yaml").train(data="data.yaml", trainer=insulator_yolo.Trainer)
    """

    bf16 = False
    crop_steps: CropSteps | None = None
    last: Path
    best: Path

    def __init__(self, cfg: Any = DEFAULT_CFG, overrides: dict | None = None, _callbacks: dict | None = None) -> None:
        super().__init__(cfg, overrides, _callbacks)
        if self.device.type == "cpu":
            self.bf16 = self.args.amp == "bf16" or (self.args.amp not in (False, "fp32") and cpu.has_native_bf16())
            if self.args.amp == "bf16":
                self.args.amp = True  # the stock loop refuses that word on a CPU
            self.args.workers = min((overrides or {}).get("workers", 8), cpu.cores() // CORES_PER_LOADER)

    def train(self) -> None:
        with keep_pictures():
            if self.device.type != "cpu":
                return super().train()
            count = cpu.cores() - self.args.workers
            LOGGER.info(f"{colorstr('insulator-yolo:')} {count} CPU threads, {'bf16' if self.bf16 else 'fp32'}")
            with cpu.threads(count), cpu.reuse_memory():
                return super().train()

    @property
    def _channels_last(self) -> bool:
        return self.device.type == "cpu" and self.args.channels_last is not False

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
        if getattr(weights, "untrained", False):  # a YAML's random weights, on their way through `tune`
            weights = None
        model = super().get_model(cfg, weights, verbose)
        if weights is None:
            _start_with_small_boxes(model.model[-1])
        return model

    def setup_model(self) -> dict | None:
        checkpoint = super().setup_model()
        if self._channels_last:
            self.model.to(memory_format=torch.channels_last)
        return checkpoint

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        side = self.data.get("crops")
        if mode != "train" or not side:
            return super().build_dataset(img_path, mode, batch)
        if type(side) is not int or side % self.stride or side < 2 * self.stride:
            raise InputError(
                f"{self.args.data}: `crops: {side}` must be a side in pixels such as 256: "
                f"a multiple of {self.stride}, and at least {2 * self.stride}"
            )
        args = self.args
        return CropDataset(
            **dict(
                img_path=img_path, side=side, data=self.data, batch_size=batch, stride=self.stride, prefix="train: "
            ),
            **dict(hyp=args, imgsz=args.imgsz, cache=args.cache, fraction=args.fraction),
            **dict(single_cls=args.single_cls, classes=args.classes),
            skip_large=type(unwrap_model(self.model).model[-1]) is not AnchorDetect,  # its objectness has no class
        )

    def build_optimizer(self, model: Any, *args: Any, **kwargs: Any) -> Any:
        """A pretrained timm backbone learns at the YAML's `backbone_lr` times the rate of the fresh layers."""
        optimizer = super().build_optimizer(model, *args, **kwargs)
        backbones = [m for m in model.modules() if isinstance(m, TimmBackbone)]
        if backbones and self.args.pretrained is not False:
            factor = unwrap_model(model).yaml.get("backbone_lr", 1)
            if type(factor) not in (int, float) or not factor > 0:
                raise InputError(f"{self.args.model}: `backbone_lr: {factor}` must be a number above 0, such as 0.3")
            slow = {p for backbone in backbones for p in backbone.network.parameters()}
            for group in list(optimizer.param_groups):
                own = [p for p in group["params"] if p in slow]
                group["params"] = [p for p in group["params"] if p not in slow]
                optimizer.add_param_group({**group, "params": own, "lr": group["lr"] * factor})
        return optimizer

    def preprocess_batch(self, batch: dict) -> dict:
        if self._channels_last:
            batch["img"] = batch["img"].contiguous(memory_format=torch.channels_last)
        if self.crop_steps:
            self.crop_steps.before_step(batch)
        return super().preprocess_batch(batch)

    def run_callbacks(self, event: str) -> None:
        # The override lasts for one epoch's steps, so that no copy or checkpoint of the model holds it.
        if self.bf16 and isinstance(model := unwrap_model(self.model), DetectionModel):
            if event == "on_train_epoch_start":
                model.predict = partial(_predict_in_bf16, partial(type(model).predict, model))
            elif event == "on_train_epoch_end":
                del model.predict
        # An epoch that runs out of memory starts again with a smaller batch, and never ends.
        if event in ("on_train_epoch_start", "on_train_epoch_end") and self.crop_steps:
            self.crop_steps.hook.remove()
        if event == "on_train_epoch_start" and self.data.get("crops"):
            self.crop_steps = CropSteps(self)
        super().run_callbacks(event)

    def save_model(self) -> bool:
        last, best = self.last, self.best
        try:
            with replacing(last) as self.last, replacing(best) as self.best:
                return super().save_model()
        finally:
            self.last, self.best = last, best
