"""The error that the command line prints without a traceback."""

import sys

EXTRA_OF_MODULE = {
    "onnx": "onnx",
    "onnxruntime": "onnx",
    "openvino": "openvino",
    "nncf": "openvino",
    "ncnn": "ncnn",
    "pnnx": "ncnn",
    "ray": "ray",
}
ONLY_FOR_3_14 = {"onnxruntime": "ONNX Runtime", "ray": "Ray"}


class InputError(ValueError):
    """A file or value from the user cannot be used. The message names it and the fix."""


def missing(module: str | None) -> InputError:
    """Word the error for an optional library that is not installed.

    Args:
        module: The name that failed to import.

    Returns:
        An error to raise, which says how to install the library.
    """
    if module not in EXTRA_OF_MODULE:
        return InputError(f"This needs {module}, which is not installed. Run pip install {module}")
    command = f'pip install ".[{EXTRA_OF_MODULE[module]}]"'
    if module in ONLY_FOR_3_14 and sys.version_info >= (3, 15):
        return InputError(
            f"This needs {ONLY_FOR_3_14[module]}, which needs Python 3.14: it has no build for newer ones yet. "
            f"Make a virtual environment with python3.14, and run {command} there"
        )
    return InputError(f"This needs {module}, which is not installed. Run {command} in a clone of insulator-yolo")
