"""Exports to OpenVINO and NCNN by way of ONNX.

`to_openvino` and `to_ncnn` stand in for Ultralytics' `torch2openvino` and `torch2ncnn`, and take their arguments. They
need no `torch.jit.trace`, which PyTorch 2.16 has removed, and no `torch.export`.
"""

import shutil
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Detect
from ultralytics.utils import YAML
from ultralytics.utils.export.engine import torch2onnx

from insulator_yolo.errors import InputError
from insulator_yolo.nn.mlla import MLLA

HAS_TORCHSCRIPT = hasattr(torch.jit, "trace")
OPSET = 17  # from 18 on, NCNN's converter drops every maximum and minimum
ANY_SIZE = {"images": {0: "batch", 2: "height", 3: "width"}}
MAX_CALIBRATION_BATCHES = 300  # Ultralytics shuffles them, and recommends 300 pictures
NCNN_FILES = ("model.ncnn.param", "model.ncnn.bin", "model_ncnn.py")
BOX_TOLERANCE = 1  # the mean error in pixels that a sound NCNN export stays under
SCORE_TOLERANCE = 0.1  # and the largest error of a score

# In a process of its own, because NCNN crashes on some graphs.
RUN_NCNN = """
import sys, ncnn, numpy
stem, *sides = sys.argv[1:]
pixels = numpy.frombuffer(sys.stdin.buffer.read(), "float32")
image = pixels.reshape([int(side) for side in sides]).copy()
net = ncnn.Net()
net.load_param(stem + ".param")
net.load_model(stem + ".bin")
with net.create_extractor() as extractor:
    extractor.input("in0", ncnn.Mat(image))
    _, output = extractor.extract("out0")
    sys.stdout.buffer.write(numpy.array(output).tobytes())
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


def to_openvino(model: nn.Module, im: Tensor, dynamic: bool, calibration_dataset: Any, **_: Any) -> Any:
    """Convert a model for OpenVINO.

    Args:
        model: The network, set up for export.
        im: An example of its input.
        dynamic: Whether the export takes any batch and picture size.
        calibration_dataset: Batches of pictures from 0 to 1 for INT8, or None for no quantisation.

    Returns:
        The `openvino.Model`.
    """
    import openvino as ov

    with _as_onnx(model, im, dynamic) as file:
        converted = ov.convert_model(file, share_weights=False)
    if calibration_dataset is None:
        return converted

    import nncf

    is_detector = any(isinstance(module, Detect) for module in model.modules())
    ignored = nncf.Scope(names=_kept_in_float(converted)) if is_detector else None
    # The batches come only once, and NNCF may read them again. As bytes, they take a quarter of the memory.
    batches = [np.uint8(np.round(255 * batch)) for batch in islice(calibration_dataset, MAX_CALIBRATION_BATCHES)]
    return nncf.quantize(
        converted,
        nncf.Dataset(batches, lambda batch: batch.astype(np.float32) / 255),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(batches),
        ignored_scope=ignored,
    )


def _kept_in_float(model: Any) -> list[str]:
    """The gates and the head's own arithmetic. Pixels and scores share its tensors, and no 8-bit scale fits both."""
    sigmoids = []
    computing_steps = []
    for step in model.get_ordered_ops():
        name = step.get_friendly_name()  # such as /model.23/Sigmoid
        if step.get_type_name() == "Sigmoid":
            sigmoids.append(name)
        if step.get_type_name() != "Constant":
            computing_steps.append(name)
    head = _module_of(sigmoids[-1])
    kept = list(sigmoids)
    for name in computing_steps:
        if _module_of(name) == head or name.startswith(f"{head}/dfl/"):
            kept.append(name)
    return kept


def _module_of(step_name: str) -> str:
    return step_name.rpartition("/")[0]


def to_ncnn(model: nn.Module, im: Tensor, output_dir: str, quantize: int | None, metadata: dict, **_: Any) -> str:
    """Write a model for NCNN. The converter reports success even when it misreads a layer, so its result is checked.

    Args:
        model: The network, set up for export.
        im: An example of its input, whose size the export is fixed to.
        output_dir: The folder to write.
        quantize: 16 for weights in fp16.
        metadata: What Ultralytics needs to open the export.

    Returns:
        The folder.

    Raises:
        InputError: If the model cannot be converted, or gives other boxes afterwards.
    """
    import ncnn  # noqa: F401  # the check needs it, and its absence should not look like a faulty export
    import pnnx

    for module in model.modules():
        if isinstance(module, MLLA):
            module.fixed_size = True
    with _as_onnx(model, im, dynamic=False) as file:
        scratch = file.parent
        fp16 = int(quantize == 16)
        command = [pnnx.EXEC_PATH, file.name, f"fp16={fp16}"]
        conversion = subprocess.run(command, cwd=scratch, capture_output=True)
        fault = "its converter cannot read it" if conversion.returncode else _ncnn_fault(scratch, model, im)
        if fault:
            raise InputError(f"This model cannot be exported to NCNN: {fault}. Use format=onnx, which also runs on ARM")
        folder = Path(output_dir)
        folder.mkdir(parents=True, exist_ok=True)
        for name in NCNN_FILES:
            shutil.copy(scratch / name, folder)
    YAML.save(folder / "metadata.yaml", metadata)
    return str(folder)


def _ncnn_fault(folder: Path, model: nn.Module, example: Tensor) -> str | None:
    """Why the converted model does not give PyTorch's output, or None if it does."""
    image = _smooth_noise(example)
    with torch.no_grad():
        output = model(image.to(example.device))
    expected = output[0].cpu().numpy()  # (4 + classes, anchors)

    sides = map(str, image.shape[1:])
    command = [sys.executable, "-c", RUN_NCNN, str(folder / "model.ncnn"), *sides]
    run = subprocess.run(command, input=image.numpy().tobytes(), capture_output=True)
    if run.returncode or len(run.stdout) != expected.nbytes:
        errors = run.stderr.decode(errors="replace")
        first_error = errors.partition("\n")[0]
        return f"NCNN fails to run it ({first_error or 'it crashes'})"

    found = np.frombuffer(run.stdout, np.float32).reshape(expected.shape)
    box_errors, score_errors = np.split(np.abs(found - expected), [4])
    if box_errors.mean() < BOX_TOLERANCE and score_errors.max() < SCORE_TOLERANCE:
        return None
    return "its boxes differ from PyTorch's"


def _smooth_noise(example: Tensor) -> Tensor:
    """One picture of the example's size, the same on every call."""
    _, channels, height, width = example.shape
    generator = torch.Generator().manual_seed(0)
    noise = torch.rand(1, channels, 24, 24, generator=generator)
    return F.interpolate(noise, (height, width), mode="bilinear")
