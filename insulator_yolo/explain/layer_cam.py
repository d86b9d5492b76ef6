"""LayerCAM (Jiang et al., 2021) for one class and one row of a detector.

Ultralytics has it for the head's inputs alone, and only as a file. With no row chosen, this computes the same map.
"""

from contextlib import ExitStack
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils._pytree import tree_leaves

MAX_PREDICTIONS = 16  # each costs a backward pass


def layer_cam(network: Any, image: Tensor, conf: float, class_id: int | None = None, row: int | None = None) -> Tensor:
    """Find which positions of a feature map raise the scores of a picture's predictions.

    Args:
        network: A detector in eval mode, whose head is a `Detect`.
        image: Its (1, C, H, W) input.
        conf: The predictions that reach this score are explained, or the best one if none does.
        class_id: The class whose scores count. By default, each prediction's best.
        row: The number of the YAML row whose output is explained. By default, the head's inputs.

    Returns:
        (H, W) heat from 0 to 1. Each prediction and each map is scaled to its own peak.
    """
    with torch.enable_grad():
        logits, maps = _forward(network, image.clone().requires_grad_(), row)
        logits = logits.amax(0) if class_id is None else logits[class_id]  # (N,)
        confident = int((logits.sigmoid() >= conf).sum())
        explained = logits.topk(min(max(confident, 1), MAX_PREDICTIONS)).values

        heat = torch.zeros(image.shape[2:])
        for logit in explained:
            gradients = torch.autograd.grad(logit, maps, retain_graph=True, materialize_grads=True)
            for features, gradient in zip(maps, gradients):
                evidence = (gradient.relu() * features.detach()).sum(1, keepdim=True).relu()
                evidence = F.interpolate(evidence, heat.shape, mode="bilinear")[0, 0]
                heat = torch.maximum(heat, evidence / evidence.max().clamp(min=1e-7))
    return heat


def _forward(network: Any, image: Tensor, row: int | None) -> tuple[Tensor, list[Tensor]]:
    """The (classes, N) logits, and the feature maps to explain."""
    head = network.model[-1]
    head.shape = None  # anchors that were cached during inference cannot join a graph
    seen: list[Any] = []
    with ExitStack() as hooks:
        if row is None:
            hooks.enter_context(head.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0])))
        else:
            hooks.enter_context(network.model[row].register_forward_hook(lambda _, __, output: seen.append(output)))
        _, outputs = network(image)
    branch = outputs.get("one2one" if head.end2end else "one2many", outputs)
    return branch["scores"][0], tree_leaves(seen)  # a backbone's row gives a whole pyramid
