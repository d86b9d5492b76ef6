"""Any convolutional timm network as a backbone, with CBAM after each downsampling stage (AE-YOLO, section IV-A)."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from insulator_yolo.errors import InputError
from insulator_yolo.nn.cbam import CBAM
from insulator_yolo.nn.folding import fold_batch_norms, foldable_pairs
from insulator_yolo.nn.padding import hide_padding_from_gates, padding_hidden
from insulator_yolo.nn.registry import layer

LEVELS = {4: 2, 8: 3, 16: 4, 32: 5}  # stride: pyramid level
NEEDED_STRIDES = {8, 16, 32}
FOLDING_TOLERANCE = 0.01  # of a map's largest value
ADVICE = "Choose a convolutional network such as resnet50 or convnext_tiny"


class _TimmBatchNorm(nn.BatchNorm2d):
    """Ultralytics resets eps on modules of exactly the parent's type, which would shift pretrained features."""


@layer
class TimmBackbone(nn.Module):
    """Gives a pyramid of maps, from which `Level` rows pick. It is built with random weights and downloads nothing.

    A checkpoint holds the network's name and tensors, not timm's classes, whose paths change between releases.

    Args:
        c1: The picture's channels.
        name: The network's name in timm.
        cbam: Whether a CBAM follows each stage and feeds the next.

    Raises:
        InputError: If timm has no such network, or it gives no maps at strides 8, 16 and 32.
    """

    folded: Sequence[tuple[str, str]] = ()  # the names of the convolutions and BatchNorms that are fused

    def __init__(self, c1: int, name: str, cbam: bool = True) -> None:
        super().__init__()
        self.c1 = c1
        self.name = name
        self.has_weights = False  # ImageNet's or a checkpoint's
        self._create_network()
        self.c2: dict[int, int] = {}  # the width of each pyramid level
        self.attention = nn.ModuleList()
        for stage in self.network.feature_info.get_dicts():
            level = LEVELS[stage["reduction"]]
            self.c2[level] = stage["num_chs"]
            if cbam:
                self.attention.append(CBAM(stage["num_chs"]))
        for statistic in ("mean", "std"):
            values = torch.tensor(self.network.pretrained_cfg[statistic])
            if c1 != 3:
                values = values.mean()
            self.register_buffer(statistic, values.view(1, -1, 1, 1))
        self._attach_attention()
        self._check_shapes()

    def _timm(self, **options: Any) -> Any:
        import timm

        return timm.create_model(self.name, features_only=True, in_chans=self.c1, **options)

    def _create_network(self) -> None:
        if ":" in self.name:  # timm would fetch a configuration, even when a checkpoint is only being opened
            raise InputError(f"'{self.name}' is not built into timm. Write the name alone, as in resnet50.a1_in1k")
        try:
            network = self._timm()
        except Exception as error:
            raise InputError(
                f"timm cannot build '{self.name}' as a backbone: {error}. {ADVICE}. timm.list_models() gives all names"
            ) from error
        self.stages = self._last_stage_of_each_stride(network)
        self.network = self._timm(out_indices=self.stages)
        for module in self.network.modules():
            if type(module) is nn.BatchNorm2d:
                module.__class__ = _TimmBatchNorm
        fold_batch_norms(self.network, self.folded)
        hide_padding_from_gates(self.network)

    def _last_stage_of_each_stride(self, network: Any) -> list[int]:
        strides = [stage["reduction"] for stage in network.feature_info.info]
        if not NEEDED_STRIDES.issubset(strides):
            raise InputError(f"'{self.name}' has strides {sorted(set(strides))}, not 8, 16 and 32. {ADVICE}")
        last_stage = {}
        for stage, stride in enumerate(strides):
            if stride in LEVELS:
                last_stage[stride] = stage
        return list(last_stage.values())

    def _attach_attention(self) -> None:
        # timm flattens `stages.1` to `stages_1` in some families.
        modules = {}
        for name, module in self.network.named_modules():
            modules[name.replace(".", "_")] = module
        for name, cbam in zip(self.network.feature_info.module_name(), self.attention):
            stage = modules[name.replace(".", "_")]
            stage.register_forward_hook(_Then(cbam), prepend=True)

    def _check_shapes(self) -> None:
        height, width = 64, 96
        self.eval()
        try:
            with torch.no_grad():
                pyramid = self(torch.zeros(1, self.c1, height, width))
        except RuntimeError, AssertionError:
            pyramid = {}
        self.train()
        for level, channels in self.c2.items():
            stride = 2**level
            expected = channels, height // stride, width // stride
            if level not in pyramid or pyramid[level].shape[1:] != expected:
                raise InputError(f"'{self.name}' does not give maps at strides 8, 16 and 32 for every size. {ADVICE}")

    def forward(self, images: Tensor) -> dict[int, Tensor]:
        """Compute the pyramid.

        Args:
            images: (B, C, H, W) pictures, from 0 to 1.

        Returns:
            A map for each level. Level 3 has stride 8.
        """
        normalised = (images - self.mean) / self.std  # type: ignore[operator]
        if self.training:  # grey areas are augmentation here, and the gates see them
            maps = self.network(normalised)
        else:
            with padding_hidden(images):
                maps = self.network(normalised)
        return dict(zip(self.c2, maps))

    def fold(self) -> None:
        """Fuse the BatchNorms, unless that changes the output, as where a convolution feeds a second layer too."""
        if self.folded:
            return
        trial = deepcopy(self).eval()
        images = self._test_pattern()
        with torch.no_grad():
            before = trial(images)
            pairs = foldable_pairs(trial.network, lambda: trial(images))
            fold_batch_norms(trial.network, pairs)
            after = trial(images)
        if all(map(_nearly_equal, before.values(), after.values(), strict=True)):
            fold_batch_norms(self.network, pairs)
            self.folded = pairs

    def _test_pattern(self) -> Tensor:
        """A busy picture that takes no random numbers to make."""
        side = 64
        ramp = torch.linspace(0, 9999, self.c1 * side * side)
        pattern = ramp.remainder(1).view(1, -1, side, side)
        return pattern.to(self.get_buffer("mean"))

    def load_imagenet(self) -> None:
        """Load timm's pretrained weights, downloading them if they are not in its cache.

        Raises:
            InputError: If they can be neither found nor downloaded.
        """
        try:
            with torch.random.fork_rng(devices=[]):
                source = self._timm(out_indices=self.stages, pretrained=True)
        except Exception as error:
            raise InputError(
                f"The ImageNet weights of '{self.name}' could not be loaded: {error}. Connect to huggingface.co, copy "
                "them into this machine's Hugging Face cache, or pass pretrained=False to train from random weights"
            ) from error
        self.network.load_state_dict(source.state_dict())
        self.has_weights = True

    def _load_from_state_dict(self, state_dict: Any, prefix: Any, *args: Any, **kwargs: Any) -> None:
        needed = {f"{prefix}network.{key}" for key in self.network.state_dict()}
        if needed.issubset(state_dict):
            self.has_weights = True
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def __getstate__(self) -> dict:
        modules = dict(self._modules)
        del modules["network"]
        tensors = dict(self.network.state_dict())
        return {**vars(self), "_modules": modules, "network_state": tensors}

    def __setstate__(self, state: dict) -> None:
        tensors = state.pop("network_state")
        super().__setstate__(state)
        with torch.random.fork_rng(devices=[]):
            self._create_network()
        self.network.load_state_dict(tensors, assign=True)
        self.network.train(self.training)
        self._modules = {"network": self.network, "attention": self.attention}  # the optimiser's state is by order
        self._attach_attention()

    def __deepcopy__(self, memo: dict) -> TimmBackbone:
        """Copy the live network, which is faster than going through the stored form."""
        copy = object.__new__(type(self))
        memo[id(self)] = copy
        vars(copy).update(deepcopy(vars(self), memo))
        return copy


def _nearly_equal(before: Tensor, after: Tensor) -> bool:
    largest_change = (after - before).abs().max()
    return bool(largest_change <= FOLDING_TOLERANCE * after.abs().max())


class _Then:
    """A forward hook that passes a stage's output through another module."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def __call__(self, _stage: nn.Module, _inputs: tuple, output: Tensor) -> Tensor:
        return self.module(output)
