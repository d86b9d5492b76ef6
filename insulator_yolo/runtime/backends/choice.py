"""Opening a model on the fastest library that is installed. PyTorch is imported only where it is needed."""

import os
import shutil
import sys
import warnings
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from insulator_yolo.errors import InputError, missing
from insulator_yolo.files.atomic import replacing
from insulator_yolo.files.digests import file_digest, short_hash
from insulator_yolo.runtime.backends.on_openvino import OpenVinoNetwork
from insulator_yolo.runtime.network import ROLES_KEY, Network

EXPORT_DEPENDS_ON = ("openvino", "ultralytics", "insulator-yolo")
LARGEST_TILE, LARGE_VIEWS = 384, 832  # pixels
LINUX_GPU_DEVICES = (Path("/dev/nvidiactl"), Path("/dev/kfd"))  # NVIDIA's and AMD's


def open_network(model: Path, device: str | None, threads: int, imgsz: int | None = None) -> Network:
    """Open a detector for a search.

    Args:
        model: A checkpoint, ensemble or export.
        device: As for `yolo`, such as `cpu` or `0`. None takes a GPU if there is one.
        threads: How many cores it may use.
        imgsz: The size of the search's views. By default it is the one that the model was trained at. A model that
            was trained small may have seen tiles and not whole photos, so it gets large views as well.

    Returns:
        The network, as `open_fastest` gives it.

    Raises:
        InputError: As for `open_fastest`, or if the model cannot take views of that size.
    """
    network = open_fastest(model, device, threads)
    if imgsz and network.shape and imgsz > max(network.shape):
        raise InputError(f"{model} takes {max(network.shape)} px alone. For --imgsz, export it with dynamic=True")
    if imgsz:
        network.view_sizes = (imgsz,)
    elif network.side <= LARGEST_TILE and not network.shape:
        network.view_sizes = (network.side, LARGE_VIEWS)
    return network


def open_fastest(model: Path, device: str | None, threads: int, task: str = "detect") -> Network:
    """Open a model on a GPU if there is one, or else on OpenVINO if it is installed and the model can be exported.

    Args:
        model: A checkpoint, ensemble or export.
        device: As for `yolo`, such as `cpu` or `0`. None takes a GPU if there is one.
        threads: How many cores it may use.
        task: `obb` for a detector of turned boxes.

    Returns:
        The network. If an export to OpenVINO was tried and failed, its `fallback` says why.

    Raises:
        InputError: If the model is missing or not a YOLO detector, or if it needs a library that is not installed.
    """
    if model.is_dir() and any(model.glob("*.xml")):
        if not find_spec("openvino"):
            raise missing("openvino")
        return OpenVinoNetwork(model, threads, task)

    export = _cached_export(model) if _suits_openvino(model, device) else None
    if export and export.is_dir():
        return OpenVinoNetwork(export, threads, task)

    from insulator_yolo.runtime.backends.on_ultralytics import UltralyticsNetwork
    from insulator_yolo.runtime.loading import load_detector

    yolo = load_detector(model, exports=True, task=task)
    is_ensemble = hasattr(yolo.model, "member_files")
    if export is None or is_ensemble:
        return UltralyticsNetwork(yolo, device, threads)
    try:
        _export(yolo, export)
        return OpenVinoNetwork(export, threads, task)
    except Exception as error:  # a full cache, a missing library, or whatever a converter raises at a layer
        network = UltralyticsNetwork(yolo, device, threads)
        first_line = str(error).strip().partition("\n")[0]
        reason = first_line or type(error).__name__
        network.fallback = f"{model.name} runs on PyTorch, which is slower, since its OpenVINO export failed: {reason}"
        return network


def model_digest(model: Path) -> str:
    """Identify a model by its bytes.

    Args:
        model: A file, or a folder whose files all count.

    Returns:
        A short hash.

    Raises:
        InputError: If there is no such model.
    """
    if not model.exists():
        raise InputError(f"{model}: no such model file")
    files = [model]
    if model.is_dir():
        files = sorted(filter(Path.is_file, model.iterdir()))
    return short_hash(*map(file_digest, files))


def _suits_openvino(model: Path, device: str | None) -> bool:
    """Whether the model is a checkpoint that is to run on the CPU, with OpenVINO installed."""
    if model.suffix.lower() != ".pt" or not find_spec("openvino"):
        return False
    if device:
        return device == "cpu"
    return not _has_gpu()


def _has_gpu() -> bool:
    has_linux_driver = sys.platform == "linux" and any(map(Path.exists, LINUX_GPU_DEVICES))
    if not (has_linux_driver or shutil.which("nvidia-smi")):
        return False  # which saves importing PyTorch
    import torch

    return torch.cuda.is_available()


def _cached_export(model: Path) -> Path:
    """The folder in the user's cache where this model's export is, or will be."""
    key = short_hash(model_digest(model), *map(version, EXPORT_DEPENDS_ON))
    return platformdirs.user_cache_path("insulator-yolo") / key


def _export(yolo: Any, folder: Path) -> None:
    """Export to OpenVINO. The folder appears whole or not at all, even if several processes export at once."""
    from ultralytics.engine.exporter import Exporter

    from insulator_yolo.runtime.loading import input_size
    from insulator_yolo.runtime.overrides import only_warnings

    options = dict(format="openvino", dynamic=True, device="cpu", batch=1, imgsz=input_size(yolo))
    exporter = Exporter(overrides=options)
    exporter.callbacks.clear()  # they include Ultralytics' analytics
    try:
        with replacing(folder) as draft, only_warnings(), warnings.catch_warnings(action="ignore"):
            yolo.model.pt_path = os.fspath(draft.with_name("model.pt"))  # Ultralytics exports beside this
            Path(exporter(yolo.model)).rename(draft)
            with (draft / "metadata.yaml").open("a", encoding="utf-8") as metadata:
                yaml.safe_dump({ROLES_KEY: yolo.model.yaml.get(ROLES_KEY)}, metadata)
    except OSError:
        if not folder.is_dir():  # otherwise another process was first
            raise
