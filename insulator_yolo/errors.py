"""The error that the command line prints without a traceback."""


class InputError(ValueError):
    """A file or value from the user cannot be used. The message names it and the fix."""


EXTRAS = {"onnx": "onnx", "onnxruntime": "onnx", "openvino": "openvino", "nncf": "openvino"}
EXTRAS |= {"ncnn": "ncnn", "pnnx": "ncnn", "ray": "ray"}


def missing(module: str | None) -> InputError:
    """The error for an optional library that is not installed."""
    wanted = f'".[{EXTRAS[module]}]" in a clone of insulator-yolo' if module in EXTRAS else module
    return InputError(f"This needs {module}, which is not installed. Run pip install {wanted}")
