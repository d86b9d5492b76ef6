"""What exporting one of our models needs beyond Ultralytics' own steps."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from ultralytics.nn.autobackend import AutoBackend

from insulator_yolo.errors import InputError
from insulator_yolo.nn.mlla import MLLA


def export_ncnn(stock: Callable, exporter: Any, *args: Any, **kwargs: Any) -> str:
    """NCNN's converter reports success even when it drops or misreads a layer, so its result is run and compared."""
    for module in exporter.model.modules():
        if isinstance(module, MLLA):
            module.fixed_size = True
    try:
        result = stock(exporter, *args, **kwargs)
    except SyntaxError:  # in the Python that the converter writes
        result = None
    folder = exporter.file.with_name(f"{exporter.file.stem}_ncnn_model")
    if fault := _ncnn_fault(folder, exporter.model, exporter.im) if result else "its converter cannot read the head":
        shutil.rmtree(folder)
        raise InputError(f"This model cannot be exported to NCNN: {fault}. Use format=onnx, which also runs on ARM")
    return str(result)


def _ncnn_fault(folder: Path, model: Any, example: torch.Tensor) -> str | None:
    kinds = {line.split()[0] for line in (folder / "model.ncnn.param").read_text().splitlines()[2:]}
    if foreign := sorted(kind for kind in kinds if not kind.isalnum()):
        return f"NCNN has no layer for {', '.join(foreign)}"
    noise = torch.rand(1, example.shape[1], 24, 24, generator=torch.Generator().manual_seed(0))
    image = F.interpolate(noise, example.shape[2:], mode="bilinear")
    with torch.no_grad():
        expected = model(image.to(example.device)).cpu()
    found = AutoBackend(str(folder), verbose=False)(image)
    if found.shape != expected.shape or not (found - expected).abs().mean() < 0.005 * expected.abs().mean():
        return "its boxes differ from PyTorch's"
    return None
