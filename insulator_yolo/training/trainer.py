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
from ultralytics.utils.torch_utils import strip_optimizer, unwrap_model

from insulator_yolo.errors import InputError
from insulator_yolo.files.atomic import replacing
from insulator_yolo.nn.anchor_head import AnchorDetect
from insulator_yolo.nn.backbone import TimmBackbone
from insulator_yolo.runtime import cpu
from insulator_yolo.runtime.overrides import only_warnings, replaced
from insulator_yolo.training.crop_steps import CropSteps
from insulator_yolo.training.crops import CropDataset

CORES_PER_LOADER = 8  # loading a picture is about a tenth of the work of training on it
DEFAULT_WORKERS = 8  # Ultralytics' own, which it sets to 0 on a CPU


def _predict_in_bf16(predict: Callable, *args: Any, **kwargs: Any) -> Any:
    """Run the network in bf16 and hand the loss fp32: bf16 cannot tell neighbouring pixels apart beyond 256."""
    with torch.autocast("cpu", torch.bfloat16):
        outputs = predict(*args, **kwargs)
        return tree_map_only(torch.Tensor, torch.Tensor.float, outputs)


def _start_with_small_boxes(head: Any) -> None:
    """Make a fresh stock head predict boxes 3 cells wide, not 15.

    The assigner scores a match by its IoU to the sixth power. A defect inside a box of 15 cells scores about 0, so it
    would give no gradient until training on larger objects had shrunk the boxes.
    """
    bins = getattr(head, "reg_max", 1)
    if not isinstance(head, Detect) or bins <= 1:
        return
    favour_near_bins = -0.5 * torch.arange(bins)
    for branch in (*head.cv2, *getattr(head, "one2one_cv2", ())):
        branch[-1].bias.data[:] = favour_near_bins.repeat(4)  # once for each side of a box


def _scale_learning_rate(optimizer: Any, chosen: set, factor: float) -> None:
    """Move the chosen parameters into groups of their own, which learn at `factor` times the rate."""
    for group in list(optimizer.param_groups):
        moved = []
        others = []
        for parameter in group["params"]:
            if parameter in chosen:
                moved.append(parameter)
            else:
                others.append(parameter)
        group["params"] = others
        optimizer.add_param_group({**group, "params": moved, "lr": group["lr"] * factor})


def _strip_in_one_step(checkpoint: Path, updates: dict | None = None) -> dict:
    with replacing(checkpoint) as draft, only_warnings():  # it would log the draft's name
        return strip_optimizer(checkpoint, str(draft), updates)


def _noise_level(data: dict, file: object) -> float:
    """The data YAML's `noise`."""
    level = data.get("noise") or 0
    if type(level) not in (int, float) or not 0 <= level <= 1:
        raise InputError(f"{file}: `noise: {level}` must be a standard deviation from 0 to 1, such as 0.01")
    return level


class Trainer(DetectionTrainer):
    """Ultralytics' detection trainer, made fast on a CPU and safe with users' files.

    On a CPU it uses every core, channels-last tensors, reused memory, and bf16 where the CPU has it natively.
    `amp=False` gives fp32. On any device it never rewrites a picture, and a kill cannot tear a checkpoint.

    Args:
        cfg: The default training arguments.
        overrides: The arguments that differ from them.
        _callbacks: Ultralytics' callbacks, by event.

    Examples:
        >>> YOLO("yolo11n.yaml").train(data="data.yaml", trainer=insulator_yolo.Trainer)
    """

    bf16 = False
    crop_steps: CropSteps | None = None
    last: Path
    best: Path

    def __init__(self, cfg: Any = DEFAULT_CFG, overrides: dict | None = None, _callbacks: dict | None = None) -> None:
        super().__init__(cfg, overrides, _callbacks)
        if self.device.type != "cpu":
            return
        if self.args.amp == "bf16":
            self.bf16 = True
            self.args.amp = True  # the stock loop refuses that word on a CPU
        elif self.args.amp not in (False, "fp32"):
            self.bf16 = cpu.has_native_bf16()
        wanted_workers = (overrides or {}).get("workers", DEFAULT_WORKERS)
        self.args.workers = min(wanted_workers, cpu.cores() // CORES_PER_LOADER)

    def train(self) -> None:
        """Run Ultralytics' training loop. On a CPU it gets every core that loads no pictures."""
        if self.device.type != "cpu":
            return super().train()
        threads = cpu.cores() - self.args.workers
        precision = "bf16" if self.bf16 else "fp32"
        LOGGER.info(f"{colorstr('insulator-yolo:')} {threads} CPU threads, {precision}")
        with cpu.threads(threads), cpu.reuse_memory():
            return super().train()

    @property
    def _channels_last(self) -> bool:
        return self.device.type == "cpu" and self.args.channels_last is not False

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
        """Build the model to train.

        Args:
            cfg: Its YAML, as a path or as content.
            weights: A model to take weights from. Without one, a stock head starts with small boxes.
            verbose: Whether to log its layers.

        Returns:
            The model, with the dataset's classes.
        """
        if getattr(weights, "untrained", False):  # a YAML's random weights, on their way through `tune`
            weights = None
        model = super().get_model(cfg, weights, verbose)
        if weights is None:
            _start_with_small_boxes(model.model[-1])
        return model

    def setup_model(self) -> dict | None:
        """Load or build the model, and return the checkpoint to resume from, if any."""
        checkpoint = super().setup_model()
        if self._channels_last:
            self.model.to(memory_format=torch.channels_last)
        return checkpoint

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        """Open one split, as crops if it is for training and the data YAML has `crops`.

        Args:
            img_path: Its pictures.
            mode: `train` or `val`.
            batch: The batch size.

        Returns:
            The dataset.

        Raises:
            InputError: If `crops` is no side that the model can take.
        """
        side = self.data.get("crops")
        if mode != "train" or not side:
            return super().build_dataset(img_path, mode, batch)
        if type(side) is not int or side % self.stride or side < 2 * self.stride:
            raise InputError(
                f"{self.args.data}: `crops: {side}` must be a side in pixels such as 256: "
                f"a multiple of {self.stride}, and at least {2 * self.stride}"
            )
        head = unwrap_model(self.model).model[-1]
        return CropDataset(
            side=side,
            skip_large=type(head) is not AnchorDetect,  # its objectness has no class
            img_path=img_path,
            data=self.data,
            batch_size=batch,
            stride=self.stride,
            prefix="train: ",
            hyp=self.args,
            imgsz=self.args.imgsz,
            cache=self.args.cache,
            fraction=self.args.fraction,
            single_cls=self.args.single_cls,
            classes=self.args.classes,
        )

    def build_optimizer(self, model: Any, *args: Any, **kwargs: Any) -> Any:
        """Build Ultralytics' optimiser, in which a pretrained timm backbone learns at `backbone_lr` times the rate.

        Args:
            model: The model to train. `backbone_lr` is a key of its YAML.
            *args: As in Ultralytics.
            **kwargs: As in Ultralytics.

        Returns:
            The optimiser.

        Raises:
            InputError: If `backbone_lr` is not a number above 0.
        """
        optimizer = super().build_optimizer(model, *args, **kwargs)
        backbone_parameters = set()
        for module in model.modules():
            if isinstance(module, TimmBackbone):
                backbone_parameters.update(module.network.parameters())
        if not backbone_parameters or self.args.pretrained is False:
            return optimizer
        factor = unwrap_model(model).yaml.get("backbone_lr", 1)
        if type(factor) not in (int, float) or not factor > 0:
            raise InputError(f"{self.args.model}: `backbone_lr: {factor}` must be a number above 0, such as 0.3")
        _scale_learning_rate(optimizer, backbone_parameters, factor)
        return optimizer

    def preprocess_batch(self, batch: dict) -> dict:
        """Get ready for one step.

        Args:
            batch: What the loader gave.

        Returns:
            The batch as the model takes it, with Gaussian noise if the data YAML has `noise`.

        Raises:
            InputError: If `noise` is not a number from 0 to 1.
        """
        if self._channels_last:
            batch["img"] = batch["img"].contiguous(memory_format=torch.channels_last)
        if self.crop_steps:
            self.crop_steps.before_step(batch)
        batch = super().preprocess_batch(batch)
        if level := _noise_level(self.data, self.args.data):
            noisy = batch["img"] + level * torch.randn_like(batch["img"])
            batch["img"] = noisy.clamp_(0, 1)
        return batch

    def run_callbacks(self, event: str) -> None:
        """Run the callbacks of an event, after our own changes to the model for one epoch's steps.

        The changes last no longer, so that no copy or checkpoint of the model holds them.

        Args:
            event: Ultralytics' name for it.
        """
        if event == "on_train_epoch_start":
            self._undo_epoch_changes()  # an epoch that runs out of memory starts again, and never ends
            self._make_epoch_changes()
        elif event == "on_train_epoch_end":
            self._undo_epoch_changes()
        super().run_callbacks(event)

    def _make_epoch_changes(self) -> None:
        model = unwrap_model(self.model)
        if self.bf16 and isinstance(model, DetectionModel):
            model.predict = partial(_predict_in_bf16, model.predict)
        if self.data.get("crops"):
            self.crop_steps = CropSteps(self)

    def _undo_epoch_changes(self) -> None:
        if self.bf16:
            vars(unwrap_model(self.model)).pop("predict", None)
        if self.crop_steps:
            self.crop_steps.hook.remove()

    def save_model(self) -> bool:
        """Write each checkpoint in one step, and return whether any was written."""
        last, best = self.last, self.best
        try:
            with replacing(last) as self.last, replacing(best) as self.best:
                return super().save_model()
        finally:
            self.last, self.best = last, best

    def final_eval(self) -> None:
        """Take the optimiser out of each checkpoint, again in one step, and validate the best."""
        with replaced("ultralytics.engine.trainer", "strip_optimizer", _strip_in_one_step):
            super().final_eval()
