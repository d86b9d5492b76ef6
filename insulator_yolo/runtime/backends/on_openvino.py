"""Running an OpenVINO export, without importing PyTorch."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from insulator_yolo.errors import InputError
from insulator_yolo.runtime.network import PRECISIONS, ROLES_KEY, Network, require_yolo


class OpenVinoNetwork(Network):
    """An export on the CPU. Each thread has its own stream, which keeps cores busier than sharing each picture."""

    runtime = "OpenVINO"

    def __init__(self, folder: Path, threads: int, task: str = "detect") -> None:
        """Read and compile an export.

        Args:
            folder: As Ultralytics writes it, with the model's XML file and `metadata.yaml`.
            threads: How many threads will call the network at once.
            task: `obb` for a detector of turned boxes.

        Raises:
            InputError: If the export is not whole, or not a YOLO detector.
        """
        import openvino as ov

        try:
            metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
            model = ov.Core().read_model(next(folder.glob("*.xml")))
        except (OSError, RuntimeError, StopIteration, yaml.YAMLError) as error:
            raise InputError(f"{folder}: not a whole OpenVINO export: {error}") from error
        if metadata["task"] != task:
            raise InputError(f"{folder}: not a detector. Its task is '{metadata['task']}'")
        require_yolo(folder, metadata.get("head", ""), metadata.get("channels", 3))

        export_options = metadata["args"]
        self.names = metadata["names"]
        self.roles = metadata.get(ROLES_KEY)
        self.side = max(metadata["imgsz"])
        self.stride = metadata["stride"]
        self.end2end = bool(metadata.get("end2end") or export_options.get("nms"))
        self.shape = None if export_options.get("dynamic") else tuple(metadata["imgsz"])
        self.batch = metadata["batch"] if self.shape else 1
        self.precision = PRECISIONS.get(export_options.get("quantize"), "fp32")

        options = {
            "NUM_STREAMS": threads,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "f32",  # left alone, it picks bf16 or fp16 on the CPUs that have them
        }
        self.model = ov.Core().compile_model(_taking_bytes(model), "CPU", options)
        self.local = threading.local()

        # OpenVINO's first call builds a table of NumPy types inside a C++ static, and may give up the GIL meanwhile.
        # A second thread would wait for that static with the GIL in hand, for ever. So the first call is made here.
        height, width = self.shape or (2 * self.stride, 2 * self.stride)
        self._run(np.zeros((height, width, 3), np.uint8))

    def _run(self, image: np.ndarray) -> np.ndarray:
        if not hasattr(self.local, "request"):
            self.local.request = self.model.create_infer_request()
        batch = image[None].repeat(self.batch, axis=0)
        predictions = self.local.request.infer(batch)[0]
        return predictions[0]


def _taking_bytes(model: Any) -> Any:
    """The model with its first output alone, and taking (B, H, W, 3) bytes in place of (B, 3, H, W) floats."""
    import openvino as ov

    detector = ov.Model(model.get_results()[:1], model.get_parameters())
    steps = ov.preprocess.PrePostProcessor(detector)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
    return steps.build()
