"""Running a checkpoint, an ensemble or any other export through Ultralytics."""

import threading
from typing import Any

import numpy as np
import torch
from ultralytics.nn.autobackend import AutoBackend
from ultralytics.utils.torch_utils import select_device

from insulator_yolo.errors import InputError, missing
from insulator_yolo.runtime.loading import input_size
from insulator_yolo.runtime.network import PRECISIONS, ROLES_KEY, Network, require_yolo
from insulator_yolo.runtime.overrides import only_warnings


def chosen_device(device: str | None) -> torch.device:
    """Return the device that `yolo` would take for this name. None takes a GPU if there is one."""
    return select_device(device or "", verbose=False)


class UltralyticsNetwork(Network):
    """A model in Ultralytics' `AutoBackend`. One picture at a time gets all the cores, or the GPU."""

    def __init__(self, yolo: Any, device: str | None, threads: int) -> None:
        """Put a model on its device.

        Args:
            yolo: A `YOLO` that holds a detector.
            device: As for `yolo`, such as `cpu` or `0`. None takes a GPU if there is one.
            threads: How many threads PyTorch may use for a picture.

        Raises:
            InputError: If the device or the export's library is missing, or the model is not a YOLO detector.
        """
        try:
            with only_warnings():
                model = AutoBackend(yolo.model, chosen_device(device), verbose=False).eval()
        except ModuleNotFoundError as error:
            raise missing(error.name) from error
        except ValueError as error:
            raise InputError(f"{yolo.model_name}: {error}") from error

        if model.format == "pt":
            library = "PyTorch"
            head = type(model.model.model[-1]).__name__
            self.roles = model.model.yaml.get(ROLES_KEY)
        else:
            library = model.format
            head = model.metadata.get("head", "")
            self.shape = None if model.dynamic else tuple(model.imgsz)
        require_yolo(yolo.model_name, head, model.channels)

        export_options = model.metadata.get("args", {})
        self.runtime = f"{library} on {model.device}"
        self.precision = PRECISIONS.get(export_options.get("quantize"), "fp32")
        self.names = model.names
        self.stride = int(model.stride)
        self.side = input_size(yolo)
        self.end2end = bool(model.end2end or export_options.get("nms"))
        self.model = model
        self.threads = threads
        self.lock = threading.Lock()

    def _run(self, image: np.ndarray) -> np.ndarray:
        with self.lock, torch.inference_mode():
            torch.set_num_threads(self.threads)
            pixels = torch.from_numpy(image).to(self.model.device)
            batch = pixels.permute(2, 0, 1).contiguous()[None] / 255  # (1, 3, H, W)
            output = self.model(batch)
            predictions = output[0] if isinstance(output, list) else output
            return predictions[0].float().cpu().numpy()
