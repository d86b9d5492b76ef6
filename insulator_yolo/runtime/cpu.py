"""Settings that make PyTorch fast on a CPU."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

from insulator_yolo.runtime.cores import cores

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4  # from glibc's malloc.h


def has_native_bf16() -> bool:
    """Without these instructions bf16 is emulated, and far slower than fp32."""
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Run PyTorch on this many threads."""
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
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_MAX, 65536)
        _keep_some_memory()
        libc.malloc_trim(0)


def suit_inference() -> None:
    """Use all the cores allowed, where Ultralytics has just left one idle, and keep a picture's worth of memory."""
    torch.set_num_threads(cores())
    _keep_some_memory()


def _keep_some_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it allows
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 256 << 20)


def run_side_by_side[T](jobs: Sequence[Callable[[], T]]) -> list[T]:
    """The results of inference jobs that share the cores. A small network cannot keep several cores busy by itself."""
    workers = min(cores(), len(jobs))

    def run(job: Callable[[], T]) -> T:
        torch.set_num_threads(cores() // workers)
        with torch.inference_mode():
            return job()

    with threads(cores()):
        return list(_pool(workers, os.getpid()).map(run, jobs))


@cache
def _pool(workers: int, _process: int) -> ThreadPoolExecutor:
    """Threads are kept, because oneDNN and the allocator warm up in each. They do not survive a fork."""
    return ThreadPoolExecutor(workers)
