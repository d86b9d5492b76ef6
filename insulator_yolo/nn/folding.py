"""Folding the BatchNorms of a network whose layout we do not know into its convolutions."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

FOLDABLE = ("Conv2d", "Conv2dSame", "BatchNorm2d", "_TimmBatchNorm", "BatchNormAct2d")  # PyTorch's, ours and timm's


class FoldedConv(nn.Module):
    """Padding, a convolution with a BatchNorm in its weights, and the activation that came with that BatchNorm.

    Args:
        conv: A convolution of PyTorch or timm.
        norm: The BatchNorm that follows it.
    """

    def __init__(self, conv: Any, norm: Any) -> None:
        super().__init__()
        self.pad: nn.Module = nn.Identity()
        if type(conv).__name__ == "Conv2dSame":
            self.pad = _same_padding(conv)
        self.conv = nn.Conv2d(
            conv.in_channels,
            conv.out_channels,
            conv.kernel_size,
            conv.stride,
            conv.padding,
            conv.dilation,
            conv.groups,
            device="meta",
        )
        self.conv.weight, self.conv.bias = fuse_conv_bn_weights(
            conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        self.act = getattr(norm, "act", nn.Identity())

    def forward(self, x: Tensor) -> Tensor:
        """Compute what the convolution and its BatchNorm did."""
        return self.act(self.conv(self.pad(x)))


def _same_padding(conv: Any) -> nn.Module:
    """TensorFlow's "same" padding. It is constant, since our maps' sides are multiples of every stride."""
    sides = []
    for kernel, dilation, stride in zip(conv.kernel_size, conv.dilation, conv.stride):
        span = (kernel - 1) * dilation + 1
        total = max(span - stride, 0)
        before = total // 2
        sides += [before, total - before]
    top, bottom, left, right = sides
    return nn.ZeroPad2d((left, right, top, bottom))


def fold_batch_norms(network: nn.Module, pairs: Sequence[tuple[str, str]]) -> None:
    """Replace each pair of a convolution and a BatchNorm with one `FoldedConv`.

    Args:
        network: The network to change.
        pairs: The modules' names, as `foldable_pairs` gives them.
    """
    for conv_name, norm_name in pairs:
        conv = network.get_submodule(conv_name)
        norm = network.get_submodule(norm_name)
        network.set_submodule(conv_name, FoldedConv(conv, norm))
        network.set_submodule(norm_name, nn.Identity())


def foldable_pairs(network: nn.Module, run: Callable[[], Any]) -> list[tuple[str, str]]:
    """Find where a convolution hands its output straight to a BatchNorm.

    Args:
        network: The network to watch.
        run: A function that passes one input through it.

    Returns:
        The names of each such convolution and its BatchNorm. Modules that have hooks are left out.
    """
    names = {module: name for name, module in network.named_modules()}
    conv_outputs: dict[str, Tensor] = {}
    pairs = []

    def note(module: nn.Module, inputs: tuple, output: Tensor) -> None:
        name = names[module]
        if isinstance(module, nn.Conv2d):
            conv_outputs[name] = output
            return
        for conv_name, conv_output in conv_outputs.items():
            if conv_output is inputs[0]:
                pairs.append((conv_name, name))

    hooks = []
    for module in names:
        has_hooks = module._forward_hooks or module._forward_pre_hooks
        if type(module).__name__ in FOLDABLE and not has_hooks:
            hooks.append(module.register_forward_hook(note))
    with torch.no_grad():
        run()
    for hook in hooks:
        hook.remove()
    return pairs
