"""Moving a member to OpenVINO, once it has seen enough pictures of one shape to repay the conversion.

Converting takes seconds, and each pass then saves milliseconds. So a single photo stays on PyTorch. Nothing here is
stored in a checkpoint or on disk.
"""

import os
import threading
from collections import Counter
from copy import deepcopy
from importlib.util import find_spec
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from ultralytics.nn.modules import Detect
from ultralytics.utils import LOGGER

from insulator_yolo.runtime.cores import cores
from insulator_yolo.runtime.export import to_openvino

PIXELS_BEFORE_COMPILING = 10_000_000  # about 40 passes at 640x384
MAX_SHAPES = 2  # for one network, since each holds a copy of the weights


class _Compiled:
    """A network on OpenVINO in fp32, for pictures of one shape. Several threads may call it at once."""

    def __init__(self, network: Any, example: Tensor, streams: int) -> None:
        os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")  # the user did not ask for this library
        import openvino as ov

        converted = to_openvino(_for_export(network), example, False, calibration_dataset=None, int8_detect=False)
        options = {
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": cores(),
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "f32",
        }
        self.model = ov.Core().compile_model(converted, "CPU", options)
        self.local = threading.local()
        self(example)  # two threads that share OpenVINO's first call can wait on each other for ever

    def __call__(self, images: Tensor) -> Tensor:
        if not hasattr(self.local, "request"):
            self.local.request = self.model.create_infer_request()
        outputs = []
        for image in images.contiguous().split(1):
            output = self.local.request.infer(image.numpy())[0]
            outputs.append(torch.from_numpy(output))
        return torch.cat(outputs)


class Runner:
    """Runs one network, on PyTorch or on OpenVINO. `runner_of` gives it."""

    def __init__(self) -> None:
        self.can_compile = find_spec("openvino") is not None
        self.pixels_seen: Counter[tuple] = Counter()  # by shape
        self.compiled: dict[tuple, _Compiled] = {}  # likewise

    def compile_if_due(self, network: Any, streams: int) -> None:
        """Convert the network for its commonest new shape. No thread may be running it meanwhile.

        Args:
            network: The one that this runner belongs to.
            streams: How many passes run side by side.
        """
        if not self.can_compile or not self.pixels_seen or len(self.compiled) >= MAX_SHAPES:
            return
        ((shape, pixels),) = self.pixels_seen.most_common(1)
        if pixels < PIXELS_BEFORE_COMPILING:
            return
        del self.pixels_seen[shape]
        try:
            self.compiled[shape] = _Compiled(network, torch.zeros(1, *shape), streams)
        except Exception as error:  # a missing library, or whatever a converter raises at a layer
            self.can_compile = False
            LOGGER.warning(f"A member of the ensemble stays on PyTorch, since OpenVINO cannot run it: {error}")

    def __call__(self, network: Any, images: Tensor) -> Tensor:
        """Run the network.

        Args:
            network: The one that this runner belongs to.
            images: (B, C, H, W), from 0 to 1.

        Returns:
            Its first output.
        """
        if images.is_cpu and images.dtype == torch.float32:
            count, channels, height, width = images.shape
            shape = channels, height, width
            if shape in self.compiled:
                return self.compiled[shape](images)
            self.pixels_seen[shape] += count * height * width
        output = network(images)
        return output[0] if isinstance(output, tuple) else output


_RUNNERS: WeakKeyDictionary[Any, Runner] = WeakKeyDictionary()


def runner_of(network: Any) -> Runner:
    """Find a network's runner. It is kept beside the network, so that copying or saving that leaves it out.

    Args:
        network: A detection model whose weights will not change again.

    Returns:
        The same runner on every call.
    """
    if network not in _RUNNERS:
        _RUNNERS[network] = Runner()
    return _RUNNERS[network]


def _for_export(network: Any) -> Any:
    """A copy whose head gives only its boxes, as Ultralytics' exporter sets it up."""
    copy = deepcopy(network)
    for module in copy.modules():
        if isinstance(module, Detect):
            module.export = True
            module.format = "openvino"
            module.shape = None  # of the last input, whose anchors it has kept
    return copy
