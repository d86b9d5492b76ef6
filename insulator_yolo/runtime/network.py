"""Any model as a function from a picture to boxes, which several threads may call at once."""

import os
import shutil
import threading
import warnings
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import platformdirs
import yaml

from insulator_yolo.errors import InputError, missing
from insulator_yolo.files.digests import file_digest, short_hash

GREY, IOU, MOST = 114, 0.6, 300
PRECISIONS = {8: "int8", 16: "fp16 weights"}  # by an export's `quantize`


class Network:
    """A detector, ready to run.

    Attributes:
        runtime: The library that runs it.
        precision: Of its arithmetic. It is fp32 unless the user's own export says otherwise.
        fallback: Why it is not on the faster runtime that is installed, if it is not.
        side: The size that it was trained on.
        shape: Its only height and width, if it has one.
    """

    names: dict[int, str]
    runtime: str
    precision = "fp32"
    fallback = ""
    side: int
    stride: int
    end2end: bool
    shape: tuple[int, int] | None = None

    def _run(self, image: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def __call__(self, image: np.ndarray, floor: float) -> np.ndarray:
        """Rows of left, top, right, bottom, score and class for an RGB picture, which is shrunk only if it must be."""
        size = np.array(image.shape[:2])
        shape = np.array(self.shape or -(-size // self.stride) * self.stride)
        if (size > shape).any():
            fitted = (size * (shape / size).min()).round().clip(1).astype(int)
            image = cv2.resize(image, tuple(fitted[::-1]), interpolation=cv2.INTER_AREA)
        canvas = np.full((*shape, 3), GREY, np.uint8)
        canvas[: image.shape[0], : image.shape[1]] = image
        output = self._run(canvas)
        rows = output[output[:, 4] >= floor, :6].astype(float) if self.end2end else _suppress(output, floor)
        rows[:, :4] = (rows[:, :4] * np.tile((size / image.shape[:2])[::-1], 2)).clip(0, np.tile(size[::-1], 2))
        return rows[(rows[:, 2:4] - rows[:, :2]).min(1) >= 1]


def _suppress(output: np.ndarray, floor: float) -> np.ndarray:
    """NMS on (4 + classes, anchors). Ultralytics' own would cost the seconds that PyTorch takes to import."""
    output = output[:, output[4:].max(0) >= floor].astype(float)
    corner, size, scores, classes = (
        (output[:2] - output[2:4] / 2).T,
        output[2:4].T,
        output[4:].max(0),
        output[4:].argmax(0),
    )
    kept = list(cv2.dnn.NMSBoxesBatched(np.hstack([corner, size]).tolist(), scores.tolist(), classes.tolist(), 0, IOU))
    return np.column_stack([corner, corner + size, scores, classes])[kept[:MOST]]


class _OpenVino(Network):
    """Each thread has a stream of its own, which keeps cores busier than sharing every picture among them."""

    runtime = "OpenVINO"

    def __init__(self, folder: Path, threads: int) -> None:
        import openvino as ov

        try:
            about = yaml.safe_load((folder / "metadata.yaml").read_bytes())
            model = ov.Core().read_model(next(folder.glob("*.xml")))
        except (OSError, RuntimeError, StopIteration, yaml.YAMLError) as error:
            raise InputError(f"{folder}: not a whole OpenVINO export: {error}") from error
        if about["task"] != "detect":
            raise InputError(f"{folder}: not a detector. Its task is '{about['task']}'")
        _require_yolo(folder, about.get("head", ""), about.get("channels", 3))
        self.names, self.side, self.stride = about["names"], max(about["imgsz"]), about["stride"]
        self.end2end = bool(about.get("end2end") or about["args"].get("nms"))
        self.shape = None if about["args"].get("dynamic") else tuple(about["imgsz"])
        self.batch = about["batch"] if self.shape else 1
        steps = ov.preprocess.PrePostProcessor(ov.Model(model.get_results()[:1], model.get_parameters()))
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
        self.precision = PRECISIONS.get(about["args"].get("quantize"), "fp32")
        options = {
            "NUM_STREAMS": threads,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "f32",  # left alone, it picks bf16 or fp16 on the CPUs that have them
        }
        self.model = ov.Core().compile_model(steps.build(), "CPU", options)
        self.local = threading.local()

        # OpenVINO's first call builds a table of NumPy types inside a C++ static, and may give up the GIL meanwhile.
        # A second thread would wait for that static with the GIL in hand, for ever. So the first call is made here.
        height, width = self.shape or (2 * self.stride, 2 * self.stride)
        self._run(np.zeros((height, width, 3), np.uint8))

    def _run(self, image: np.ndarray) -> np.ndarray:
        if not hasattr(self.local, "request"):
            self.local.request = self.model.create_infer_request()
        return self.local.request.infer(image[None].repeat(self.batch, 0))[0][0]


class _Ultralytics(Network):
    """Checkpoints, ensembles and the other exports. One picture at a time gets all the cores, or the GPU."""

    def __init__(self, yolo: Any, device: str | None, threads: int) -> None:
        from ultralytics.nn.autobackend import AutoBackend
        from ultralytics.utils.torch_utils import select_device

        from insulator_yolo.runtime.silencing import quiet

        try:
            with quiet():
                self.model = AutoBackend(yolo.model, select_device(device or "", verbose=False), verbose=False).eval()
        except ModuleNotFoundError as error:
            raise missing(error.name) from error
        except ValueError as error:
            raise InputError(f"{yolo.model_name}: {error}") from error
        model, self.threads, self.lock = self.model, threads, threading.Lock()
        head = type(model.model.model[-1]).__name__ if model.format == "pt" else model.metadata.get("head", "")
        _require_yolo(yolo.model_name, head, model.channels)
        self.runtime = f"{'PyTorch' if model.format == 'pt' else model.format} on {model.device}"
        self.precision = PRECISIONS.get(model.metadata.get("args", {}).get("quantize"), "fp32")
        self.names, self.stride = model.names, int(model.stride)
        self.side = int(np.max(yolo.overrides.get("imgsz", 640)))
        self.end2end = bool(model.end2end or model.metadata.get("args", {}).get("nms"))
        self.shape = None if model.format == "pt" or model.dynamic else tuple(model.imgsz)

    def _run(self, image: np.ndarray) -> np.ndarray:
        import torch

        with self.lock, torch.inference_mode():
            torch.set_num_threads(self.threads)
            output = self.model(torch.from_numpy(image).to(self.model.device).permute(2, 0, 1).contiguous()[None] / 255)
            return (output[0] if isinstance(output, list) else output)[0].float().cpu().numpy()


def _require_yolo(model: object, head: str, channels: int) -> None:
    if "DETR" in head or channels != 3:
        raise InputError(
            f"{model}: `inspect` needs a YOLO detector of colour pictures, and cannot read RT-DETR's boxes"
        )


def model_digest(model: Path) -> str:
    """Of a model's file, or of all those in its folder."""
    if not model.exists():
        raise InputError(f"{model}: no such model file")
    files = sorted(file for file in model.iterdir() if file.is_file()) if model.is_dir() else [model]
    return short_hash(*map(file_digest, files))


def open_network(model: Path, device: str | None, threads: int) -> Network:
    """On a GPU if there is one, else on OpenVINO if it is installed and the model can be exported."""
    if model.is_dir() and any(model.glob("*.xml")):
        if not find_spec("openvino"):
            raise missing("openvino")
        return _OpenVino(model, threads)
    export = None
    if model.suffix.lower() == ".pt" and find_spec("openvino") and (device == "cpu" or not (device or _has_gpu())):
        key = short_hash(model_digest(model), *map(version, ("openvino", "ultralytics", "insulator-yolo")))
        export = platformdirs.user_cache_path("insulator-yolo") / key
        if export.is_dir():
            return _OpenVino(export, threads)

    from insulator_yolo.runtime.loading import load_detector

    yolo = load_detector(model, exports=True)
    if export is None or hasattr(yolo.model, "member_files"):
        return _Ultralytics(yolo, device, threads)
    try:
        _export(yolo, export)
        return _OpenVino(export, threads)
    except Exception as error:  # a full cache, a missing library, or whatever a converter raises at a layer
        network = _Ultralytics(yolo, device, threads)
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        network.fallback = f"{model.name} runs on PyTorch, which is slower, since its OpenVINO export failed: {reason}"
        return network


def _has_gpu() -> bool:
    if not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists() or Path("/dev/kfd").exists()):
        return False  # which saves importing PyTorch
    import torch

    return torch.cuda.is_available()


def _export(yolo: Any, folder: Path) -> None:
    """The folder appears whole or not at all, even if several processes export at once."""
    from ultralytics.engine.exporter import Exporter

    from insulator_yolo.runtime.silencing import quiet

    options = dict(format="openvino", dynamic=True, device="cpu", batch=1, imgsz=yolo.overrides.get("imgsz", 640))
    exporter = Exporter(overrides=options)
    exporter.callbacks.clear()  # they include Ultralytics' analytics
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch, quiet(), warnings.catch_warnings(action="ignore"):
        yolo.model.pt_path = os.fspath(Path(scratch, "model.pt"))  # Ultralytics exports beside this
        exported = Path(exporter(yolo.model))
        try:
            exported.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
