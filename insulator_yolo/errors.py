"""The error that the command line prints without a traceback."""

import sys


class InputError(ValueError):
    """A file or value from the user cannot be used. The message names it and the fix."""


EXTRAS = {"onnx": "onnx", "onnxruntime": "onnx", "openvino": "openvino", "nncf": "openvino"}
EXTRAS |= {"ncnn": "ncnn", "pnnx": "ncnn", "ray": "ray"}
ONLY_FOR_3_14 = {"onnxruntime": "ONNX Runtime", "ray": "Ray"}


def missing(module: str | None) -> InputError:
    """The error for an optional library that is not installed."""
    if module in ONLY_FOR_3_14 and sys.version_info >= (3, 15):
        return InputError(
            f"This needs {ONLY_FOR_3_14[module]}, which needs Python 3.14: it has no build for newer ones yet. "
            f'Make a virtual environment with python3.14, and run pip install ".[{EXTRAS[module]}]" there'
        )
    wanted = f'".[{EXTRAS[module]}]" in a clone of insulator-yolo' if module in EXTRAS else module
    return InputError(f"This needs {module}, which is not installed. Run pip install {wanted}")
