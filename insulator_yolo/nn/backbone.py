"""Any convolutional timm network as a backbone, with CBAM after each downsampling stage (AE-YOLO, section IV-A)."""

from collections.abc import Sequence
from contextlib import nullcontext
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
    """

    folded: Sequence[tuple[str, str]] = ()  # the names of the convolutions and BatchNorms that are fused

    def __init__(self, c1: int, name: str, cbam: bool = True) -> None:
        super().__init__()
        self.c1, self.name = c1, name
        self.has_weights = False  # ImageNet's or a checkpoint's
        self._create_network()
        stages = self.network.feature_info.get_dicts()
        self.c2 = {LEVELS[stage["reduction"]]: stage["num_chs"] for stage in stages}
        self.attention = nn.ModuleList(CBAM(width) for width in self.c2.values() if cbam)
        for key in ("mean", "std"):
            values = torch.tensor(self.network.pretrained_cfg[key])
            self.register_buffer(key, (values if c1 == 3 else values.mean()).view(1, -1, 1, 1))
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
        strides = [stage["reduction"] for stage in network.feature_info.info]
        last_of = {stride: i for i, stride in enumerate(strides) if stride in LEVELS}
        if not {8, 16, 32} <= set(last_of):
            raise InputError(f"'{self.name}' has strides {sorted(set(strides))}, not 8, 16 and 32. {ADVICE}")
        self.stages = list(last_of.values())
        self.network = self._timm(out_indices=self.stages)
        for module in self.network.modules():
            if type(module) is nn.BatchNorm2d:
                module.__class__ = _TimmBatchNorm
        fold_batch_norms(self.network, self.folded)
        hide_padding_from_gates(self.network)

    def _attach_attention(self) -> None:
        # timm flattens `stages.1` to `stages_1` in some families.
        modules = {name.replace(".", "_"): module for name, module in self.network.named_modules()}
        for name, cbam in zip(self.network.feature_info.module_name(), self.attention):
            modules[name.replace(".", "_")].register_forward_hook(_Then(cbam), prepend=True)

    def _check_shapes(self) -> None:
        expected = {level: (width, 64 >> level, 96 >> level) for level, width in self.c2.items()}
        try:
            with torch.no_grad():
                found = {level: x.shape[1:] for level, x in self.eval()(torch.zeros(1, self.c1, 64, 96)).items()}
        except RuntimeError, AssertionError:
            found = {}
        self.train()
        if found != expected:
            raise InputError(f"'{self.name}' does not give maps at strides 8, 16 and 32 for every size. {ADVICE}")

    def forward(self, images: Tensor) -> dict[int, Tensor]:
        # In training, grey areas are augmentation, and the gates see them.
        with nullcontext() if self.training else padding_hidden(images):
            return dict(zip(self.c2, self.network((images - self.mean) / self.std)))  # type: ignore[operator]

    def fold(self) -> None:
        """Fuse the BatchNorms, unless that changes the output, as where a convolution feeds a second layer too."""
        if self.folded:
            return
        twin, mean = deepcopy(self).eval(), self.get_buffer("mean")
        images = torch.linspace(0, 9999, self.c1 * 64 * 64).remainder(1).view(1, -1, 64, 64).to(mean)
        with torch.no_grad():
            expected = twin(images)
            fold_batch_norms(twin.network, pairs := foldable_pairs(twin.network, lambda: twin(images)))
            if all((x - expected[i]).abs().max() <= 0.01 * x.abs().max() for i, x in twin(images).items()):
                fold_batch_norms(self.network, pairs)
                self.folded = pairs

    def load_imagenet(self) -> None:
        """Load timm's pretrained weights, downloading them if they are not in its cache."""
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
        self.has_weights |= all(f"{prefix}network.{key}" in state_dict for key in self.network.state_dict())
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def __getstate__(self) -> dict:
        modules = {name: module for name, module in self._modules.items() if name != "network"}
        return {**vars(self), "_modules": modules, "network_state": dict(self.network.state_dict())}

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
        copy = memo[id(self)] = object.__new__(type(self))
        vars(copy).update(deepcopy(vars(self), memo))
        return copy


class _Then:
    """A forward hook that passes a stage's output through another module."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def __call__(self, _stage: nn.Module, _inputs: tuple, output: Tensor) -> Tensor:
        return self.module(output)
