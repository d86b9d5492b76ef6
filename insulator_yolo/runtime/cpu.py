"""Settings that make PyTorch fast on a CPU."""

import ctypes
import os
import platform
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

from insulator_yolo.runtime.cores import cores

# The options of `mallopt`, from glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_MMAP_MAX = -4

NEVER_TRIM = -1
DEFAULT_MMAP_MAX = 65536
LARGEST_REUSED_BLOCK = 32 << 20  # bytes, the most that glibc allows
MEMORY_KEPT = 256 << 20


def has_native_bf16() -> bool:
    """Tell whether the CPU has bf16 instructions. Without them bf16 is emulated, and far slower than fp32."""
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Run PyTorch on a number of threads inside this block.

    Args:
        count: That number.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def reuse_memory() -> Iterator[None]:
    """Keep freed memory for the next step.

    glibc hands each large tensor back to the kernel, which must then map and zero its pages again. That is a large
    part of a training step. Other C libraries are left alone.
    """
    libc = _glibc()
    if libc is None:
        yield
        return
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, NEVER_TRIM)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_MAX, DEFAULT_MMAP_MAX)
        _keep_some_memory()
        libc.malloc_trim(0)


def suit_inference() -> None:
    """Use all the cores allowed, where Ultralytics has just left one idle, and keep a picture's worth of memory."""
    torch.set_num_threads(cores())
    _keep_some_memory()


def _keep_some_memory() -> None:
    libc = _glibc()
    if libc is not None:
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BLOCK)
        libc.mallopt(M_TRIM_THRESHOLD, MEMORY_KEPT)


def _glibc() -> ctypes.CDLL | None:
    """The C library, or None on Windows, on macOS, and on a Linux that has another one."""
    if sys.platform != "linux":
        return None
    name, _version = platform.libc_ver()
    return ctypes.CDLL(None) if name == "glibc" else None


def run_side_by_side[T](jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Run inference jobs that share the cores. A small network cannot keep several cores busy by itself.

    Args:
        jobs: One or more functions, each of which runs in PyTorch's inference mode.

    Returns:
        Their results, in the order of the jobs.
    """
    workers = min(cores(), len(jobs))

    def run(job: Callable[[], T]) -> T:
        torch.set_num_threads(cores() // workers)
        with torch.inference_mode():
            return job()

    pool = _pool(workers, os.getpid())
    with threads(cores()):
        return list(pool.map(run, jobs))


@cache
def _pool(workers: int, _process: int) -> ThreadPoolExecutor:
    """Threads are kept, because oneDNN and the allocator warm up in each. They do not survive a fork."""
    return ThreadPoolExecutor(workers)
