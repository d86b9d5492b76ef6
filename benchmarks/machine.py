"""What a benchmark ran on."""

from importlib.metadata import version

from ultralytics.utils.torch_utils import get_cpu_info

from insulator_yolo.plugin import cpu


def describe() -> str:
    """One line for the top of a benchmark's output."""
    bf16 = "native bf16" if cpu.has_native_bf16() else "no native bf16"
    return (
        f"{get_cpu_info()}, {cpu.cores()} cores, {bf16}, torch {version('torch')}, Ultralytics {version('ultralytics')}"
    )
