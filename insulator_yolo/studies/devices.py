"""Spreading jobs over devices, one job on each at a time."""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence

from ultralytics.utils import LOGGER
from ultralytics.utils.torch_utils import parse_device, select_device

from insulator_yolo.errors import InputError
from insulator_yolo.runtime.cores import cores
from insulator_yolo.studies import worker
from insulator_yolo.studies.records import Job

POLL_SECONDS = 0.2

type Outcome = tuple[Job, str | None]  # with the reason, if it failed


def list_devices(device: str | int | Sequence | None) -> list[str]:
    """Read a `device` argument.

    Args:
        device: As in Ultralytics. A device that is named twice, as in `cpu,cpu`, runs two jobs at once.

    Returns:
        One name for each job that may run at once. An empty name leaves the choice to Ultralytics.

    Raises:
        InputError: If this machine lacks one of them.
    """
    devices = parse_device(device).split(",")
    for name in devices:
        try:
            select_device(name, verbose=False)
        except ValueError:
            raise InputError(f"--device {device}: this machine has no device '{name}'. Give cpu, 0 or 0,1") from None
    return devices


def run_jobs(jobs: Sequence[Job], devices: Sequence[str]) -> Iterator[Outcome]:
    """Run jobs that do not depend on each other. One that fails stops no other.

    Args:
        jobs: The jobs, in the order in which they start.
        devices: With one, jobs run in this process. With more, each runs in its own and logs to its folder.

    Yields:
        Each job as it ends, with None or with what went wrong.
    """
    if len(devices) > 1:
        yield from _run_in_workers(jobs, devices)
        return
    for job in jobs:
        LOGGER.info(f"Study: running {job}")
        try:
            worker.run_job(job, devices[0])
        except InputError as error:
            yield job, str(error)
        except Exception as error:  # such as one model running out of memory
            LOGGER.exception(f"Study: {job} failed")
            yield job, repr(error)
        else:
            yield job, None


def _run_in_workers(jobs: Sequence[Job], devices: Sequence[str]) -> Iterator[Outcome]:
    waiting = deque(jobs)
    idle = deque(devices)
    running: dict[subprocess.Popen, tuple[Job, str]] = {}
    threads = max(cores() // len(devices), 1)
    try:
        while waiting or running:
            while waiting and idle:
                job, device = waiting.popleft(), idle.popleft()
                running[_start(job, device, threads)] = job, device
            time.sleep(POLL_SECONDS)
            for process in list(running):
                if process.poll() is None:
                    continue
                job, device = running.pop(process)
                idle.append(device)
                failure = f"exit code {process.returncode}. See {job.folder / 'log.txt'}"
                yield job, failure if process.returncode else None
    finally:
        for process in running:
            process.terminate()
            process.wait()


def _start(job: Job, device: str, threads: int) -> subprocess.Popen:
    job_file = job.folder / "job.json"
    log_file = job.folder / "log.txt"
    job.write(job_file)
    LOGGER.info(f"Study: running {job} on device {device}. Its log is {log_file}")
    command = [sys.executable, "-P", "-m", worker.__name__, str(job_file), device]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
    with log_file.open("ab") as log:
        return subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT, env=environment)
