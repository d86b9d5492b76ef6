"""Folding the BatchNorms of a network whose layout we do not know into its convolutions."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights


class FoldedConv(nn.Module):
    """Padding, a convolution with a BatchNorm in its weights, and the activation that came with that BatchNorm."""

    def __init__(self, conv: Any, norm: Any) -> None:
        super().__init__()
        self.pad: nn.Module = nn.Identity()
        if type(conv).__name__ == "Conv2dSame":  # constant, since our maps' sides are multiples of every stride
            totals = [max((k - 1) * d + 1 - s, 0) for k, d, s in zip(conv.kernel_size, conv.dilation, conv.stride)]
            self.pad = nn.ZeroPad2d(tuple(side for n in totals[::-1] for side in (n // 2, n - n // 2)))  # type: ignore[arg-type]
        geometry = conv.kernel_size, conv.stride, conv.padding, conv.dilation, conv.groups
        self.conv = nn.Conv2d(conv.in_channels, conv.out_channels, *geometry, device="meta")
        statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        self.conv.weight, self.conv.bias = fuse_conv_bn_weights(conv.weight, conv.bias, *statistics)
        self.act = getattr(norm, "act", nn.Identity())

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.conv(self.pad(x)))


def fold_batch_norms(network: nn.Module, pairs: Sequence[tuple[str, str]]) -> None:
    for conv, norm in pairs:
        network.set_submodule(conv, FoldedConv(network.get_submodule(conv), network.get_submodule(norm)))
        network.set_submodule(norm, nn.Identity())


def foldable_pairs(network: nn.Module, run: Callable[[], Any]) -> list[tuple[str, str]]:
    """The names of each convolution and BatchNorm where `run` hands the one's output straight to the other."""
    outputs: dict[str, Tensor] = {}
    pairs: list[tuple[str, str]] = []
    names = {module: name for name, module in network.named_modules()}

    def note(module: nn.Module, inputs: tuple, output: Tensor) -> None:
        if isinstance(module, nn.Conv2d):
            outputs[names[module]] = output
        else:
            pairs.extend((conv, names[module]) for conv, made in outputs.items() if made is inputs[0])

    kinds = ("Conv2d", "Conv2dSame", "BatchNorm2d", "_TimmBatchNorm", "BatchNormAct2d")
    plain = (m for m in names if type(m).__name__ in kinds and not (m._forward_hooks or m._forward_pre_hooks))
    hooks = [module.register_forward_hook(note) for module in plain]
    with torch.no_grad():
        run()
    for hook in hooks:
        hook.remove()
    return pairs
