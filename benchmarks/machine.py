"""What a benchmark ran on, and what a command costs there."""

import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil
from ultralytics.utils.torch_utils import get_cpu_info

from insulator_yolo.runtime import cpu


def describe() -> str:
    """One line for the top of a benchmark's output."""
    bf16 = "native bf16" if cpu.has_native_bf16() else "no native bf16"
    return (
        f"{get_cpu_info()}, {cpu.cores()} cores, {bf16}, torch {version('torch')}, Ultralytics {version('ultralytics')}"
    )


def run_command(program: str, *arguments: object) -> tuple[float, float]:
    """The seconds from start to exit of a program in this environment, and its peak memory in MB."""
    command, peak, start = [Path(sys.executable).with_name(program), *map(str, arguments)], 0, time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e6
