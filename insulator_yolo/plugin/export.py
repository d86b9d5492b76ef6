"""What exporting one of our models needs beyond Ultralytics' own steps."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from insulator_yolo.errors import InputError
from insulator_yolo.nn.mlla import MLLA

# In a process of its own, because NCNN crashes on some graphs.
RUN_NCNN = """
import sys, ncnn, numpy
image = numpy.frombuffer(sys.stdin.buffer.read(), "float32").reshape([*map(int, sys.argv[2:])]).copy()
net = ncnn.Net()
net.load_param(sys.argv[1] + ".param")
net.load_model(sys.argv[1] + ".bin")
with net.create_extractor() as run:
    run.input("in0", ncnn.Mat(image))
    sys.stdout.buffer.write(numpy.array(run.extract("out0")[1]).tobytes())
"""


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
        expected = model(image.to(example.device))[0].cpu().numpy()
    command = [sys.executable, "-c", RUN_NCNN, str(folder / "model.ncnn"), *map(str, image.shape[1:])]
    run = subprocess.run(command, input=image.numpy().tobytes(), capture_output=True)
    if run.returncode or len(run.stdout) != expected.nbytes:
        return "NCNN fails to run it"
    error = np.abs(np.frombuffer(run.stdout, np.float32).reshape(expected.shape) - expected)
    return None if error[:4].mean() < 1 and error[4:].max() < 0.1 else "its boxes differ from PyTorch's"
