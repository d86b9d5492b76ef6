"""Exports to OpenVINO and NCNN by way of ONNX.

Ultralytics makes both with `torch.jit.trace`, which PyTorch 2.16 has removed. `to_openvino` and `to_ncnn` stand in for
its `torch2openvino` and `torch2ncnn`, and take their arguments.
"""

import shutil
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.utils import YAML
from ultralytics.utils.export.engine import torch2onnx

from insulator_yolo.errors import InputError
from insulator_yolo.nn.mlla import MLLA

HAS_TORCHSCRIPT = hasattr(torch.jit, "trace")
OPSET = 17  # from 18 on, NCNN's converter drops every maximum and minimum
ANY_SIZE = {"images": {0: "batch", 2: "height", 3: "width"}}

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


@contextmanager
def _as_onnx(model: nn.Module, example: Tensor, dynamic: bool) -> Iterator[Path]:
    """The model as an ONNX file, in a folder that lasts as long as the block."""
    import onnx  # noqa: F401  # PyTorch's own error would not say how to install it

    with TemporaryDirectory() as scratch:
        file = Path(scratch, "model.onnx")
        with warnings.catch_warnings(action="ignore"):  # of constants that it cannot fold, which the converters do
            torch2onnx(model, example, file, OPSET, dynamic=ANY_SIZE if dynamic else None)
        yield file


def to_openvino(
    model: nn.Module, im: Tensor, dynamic: bool, calibration_dataset: Any, int8_detect: bool, **_: Any
) -> Any:
    """The OpenVINO model, in INT8 if there are pictures to calibrate it on."""
    import openvino as ov

    with _as_onnx(model, im, dynamic) as file:
        converted = ov.convert_model(file, share_weights=False)
    if calibration_dataset is None:
        return converted

    import nncf

    return nncf.quantize(
        converted,
        calibration_dataset,
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=calibration_dataset.get_length(),
        ignored_scope=nncf.Scope(names=_kept_in_float(converted)) if int8_detect else None,
    )


def _kept_in_float(model: Any) -> list[str]:
    """The gates and the head's own arithmetic. Pixels and scores share its tensors, and no 8-bit scale fits both."""
    steps = model.get_ordered_ops()
    sigmoids = [step.get_friendly_name() for step in steps if step.get_type_name() == "Sigmoid"]
    head = sigmoids[-1].rpartition("/")[0]  # a step is named like /model.23/Sigmoid
    names = [step.get_friendly_name() for step in steps if step.get_type_name() != "Constant"]
    return sigmoids + [name for name in names if name.rpartition("/")[0] == head or name.startswith(f"{head}/dfl/")]


def to_ncnn(model: nn.Module, im: Tensor, output_dir: str, quantize: int | None, metadata: dict, **_: Any) -> str:
    """Write the NCNN folder. The converter reports success even when it misreads a layer, so its result is checked."""
    import ncnn  # noqa: F401  # the check needs it, and its absence should not look like a faulty export
    import pnnx

    for module in model.modules():
        if isinstance(module, MLLA):
            module.fixed_size = True
    with _as_onnx(model, im, dynamic=False) as file:
        scratch = file.parent
        command = [pnnx.EXEC_PATH, file.name, f"fp16={int(quantize == 16)}"]
        failed = subprocess.run(command, cwd=scratch, capture_output=True).returncode
        if fault := "its converter cannot read it" if failed else _ncnn_fault(scratch, model, im):
            raise InputError(f"This model cannot be exported to NCNN: {fault}. Use format=onnx, which also runs on ARM")
        Path(output_dir).mkdir(parents=True, exist_ok=True)
        for name in ("model.ncnn.param", "model.ncnn.bin", "model_ncnn.py"):
            shutil.copy(scratch / name, output_dir)
    YAML.save(Path(output_dir, "metadata.yaml"), metadata)
    return str(Path(output_dir))


def _ncnn_fault(folder: Path, model: nn.Module, example: Tensor) -> str | None:
    """Why the converted model does not give PyTorch's output, or None if it does."""
    noise = torch.rand(1, example.shape[1], 24, 24, generator=torch.Generator().manual_seed(0))
    image = F.interpolate(noise, example.shape[2:], mode="bilinear")
    with torch.no_grad():
        expected = model(image.to(example.device))[0].cpu().numpy()
    command = [sys.executable, "-c", RUN_NCNN, str(folder / "model.ncnn"), *map(str, image.shape[1:])]
    run = subprocess.run(command, input=image.numpy().tobytes(), capture_output=True)
    if run.returncode or len(run.stdout) != expected.nbytes:
        first_error = run.stderr.decode(errors="replace").partition("\n")[0]
        return f"NCNN fails to run it ({first_error or 'it crashes'})"
    error = np.abs(np.frombuffer(run.stdout, np.float32).reshape(expected.shape) - expected)
    return None if error[:4].mean() < 1 and error[4:].max() < 0.1 else "its boxes differ from PyTorch's"
