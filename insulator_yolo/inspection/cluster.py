"""Inspecting on a Ray cluster. Ray Data does the scheduling, the retries and the back pressure."""

import logging
import os
import pickle
import secrets
import site
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from insulator_yolo.errors import InputError, missing
from insulator_yolo.files.shipped import PACKAGE
from insulator_yolo.inspection.inputs.flight import FlightFile
from insulator_yolo.inspection.records import Result
from insulator_yolo.inspection.worker import Advance, Options, Worker, failed
from insulator_yolo.runtime.cores import cores
from insulator_yolo.runtime.offline import stay_offline

PHOTOS_PER_TASK = 2  # or more, in a flight so large that it would otherwise pass MAX_TASKS
MAX_TASKS = 2000
MAX_ATTEMPTS = 3  # at one file. A worker may die for reasons of its own, but not so often in the same place.
WORKERS_PER_GPU = 4  # decoding needs several cores for each
CONNECT_SECONDS = 20
HOME_VARIABLES = ("HOME", "USERPROFILE")  # the second is Windows'


class _Attempts:
    """Counts the unfinished attempts at each file. It lives on the driver's node, and outlasts the workers."""

    def __init__(self) -> None:
        self.unfinished: Counter[str] = Counter()

    def begin(self, name: str) -> bool:
        """Count an attempt at the file of this name, and return whether it may go ahead."""
        self.unfinished[name] += 1
        return self.unfinished[name] <= MAX_ATTEMPTS

    def finish(self, name: str) -> None:
        """Note that the file of this name did not kill its worker."""
        del self.unfinished[name]


class _Actor:
    """A worker on a node of the cluster. It loads the model once."""

    def __init__(self, options: Options, flight: Path, driver_package: Path, attempts: Any) -> None:
        stay_offline()
        if not flight.is_dir():
            raise InputError(f"{flight} does not exist on a node of the cluster. Put it on a shared file system")
        if options.model.is_relative_to(driver_package):  # each node has its own copy, wherever it is installed
            options = replace(options, model=PACKAGE / options.model.relative_to(driver_package))
        self.worker = Worker(options, threads=1)
        self.attempts = attempts

    def __call__(self, task: dict) -> Iterator[dict]:
        """Yield each of a task's files with its result, or with None if it has killed too many workers."""
        import ray

        for file in pickle.loads(task["files"]):
            result = None
            if ray.get(self.attempts.begin.remote(file.name)):
                (result,) = self.worker.results([file])
                ray.get(self.attempts.finish.remote(file.name))
            yield {"result": pickle.dumps((file, result))}


def cluster_results(options: Options, flight: Path, files: Sequence[FlightFile], advance: Advance) -> Iterator[Result]:
    """Inspect some files on the cluster. Call it inside `connected`.

    Args:
        options: Which model, and how to search with it.
        flight: The folder of the files, which every node must see at this path.
        files: At least one.
        advance: Is told of the bytes that are done.

    Yields:
        One result for each file, in any order.

    Raises:
        InputError: If the cluster fails.
    """
    import ray

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)

    tasks = [{"files": pickle.dumps(task)} for task in _split_into_tasks(files)]
    workers, worker_needs = _capacity(ray.cluster_resources(), options.device)
    # It starts at what the cluster holds now, and may grow to a worker a task as nodes are added.
    pool = ray.data.ActorPoolStrategy(min_size=1, max_size=len(tasks), initial_size=min(workers, len(tasks)))
    attempts = _start_attempt_counter()
    dataset: Any = ray.data.from_items(tasks, override_num_blocks=len(tasks))
    dataset = dataset.flat_map(
        _Actor,
        fn_constructor_args=(options, flight, PACKAGE, attempts),
        compute=pool,
        **worker_needs,
    )
    try:
        for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
            for file, result in map(pickle.loads, batch["result"]):
                advance(file.size)
                yield result or failed(file, f"its worker died each of the {MAX_ATTEMPTS} times that it was tried")
    except ray.exceptions.RayError as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"The cluster failed: {reason}. Finished files are kept, so run it again to go on") from error


def _split_into_tasks(files: Sequence[FlightFile]) -> list[Sequence[FlightFile]]:
    """A task for each video, since those take longest, and then tasks of a few photos."""
    videos = [file for file in files if file.is_video]
    photos = [file for file in files if not file.is_video]
    photos_per_task = max(PHOTOS_PER_TASK, len(photos) // MAX_TASKS)
    return [*batched(videos, 1, strict=False), *batched(photos, photos_per_task, strict=False)]


def _start_attempt_counter() -> Any:
    """An `_Attempts` actor on this node."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    this_node = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    actor_class: Any = ray.remote(_Attempts)
    return actor_class.options(num_cpus=0, scheduling_strategy=this_node).remote()


def _capacity(resources: dict, device: str | None) -> tuple[int, dict]:
    """How many workers the cluster holds now, and what each needs."""
    cpus = max(int(resources.get("CPU", 1)), 1)
    gpus = int(resources.get("GPU", 0))
    if device == "cpu" or not gpus:
        return cpus, dict(num_cpus=1)
    workers_per_gpu = min(max(cpus // gpus, 1), WORKERS_PER_GPU)
    workers = min(cpus, workers_per_gpu * gpus)
    return workers, dict(num_cpus=1, num_gpus=1 / workers_per_gpu)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Stay connected to a cluster for the length of a block.

    Args:
        address: Of its head. `local` starts a cluster on loopback, and stops it afterwards.

    Raises:
        InputError: If Ray is not installed, or the cluster cannot be joined.
    """
    if not find_spec("ray"):
        raise missing("ray")
    with TemporaryDirectory() as head_home, _environment_restored():
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # it logs a false alarm about Ray Data's actors
        real_home = {name: os.environ[name] for name in HOME_VARIABLES if name in os.environ}
        options: dict = {}
        if address == "local":
            os.environ.update(private_head(Path(head_home)))
            options = dict(num_cpus=cores(), include_dashboard=False, runtime_env={"env_vars": real_home})
        else:
            _require_reachable(address)
        import ray

        try:
            ray.init(address, logging_level=logging.ERROR, **options)
            os.environ.update(real_home)
            yield
        finally:
            ray.shutdown()


def private_head(home: Path) -> dict[str, str]:
    """Prepare for a Ray head that listens on loopback alone and asks no one anything.

    Even with usage statistics off, a head asks the clouds' metadata addresses where it runs, unless its home folder has
    a cluster configuration.

    Args:
        home: An empty folder, to serve as the head's home.

    Returns:
        The environment variables to start it with.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which means loopback, on any system
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",  # against this machine's other users
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "PYTHONUSERBASE": site.getuserbase(),  # which would otherwise move with the home
        **dict.fromkeys(HOME_VARIABLES, str(home)),
    }


@contextmanager
def _environment_restored() -> Iterator[None]:
    before = dict(os.environ)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _require_reachable(address: str) -> None:
    """Try the address from another process. Ray itself would try for minutes, in a call that cannot be interrupted."""
    code = "import ray, sys; ray.init(sys.argv[1], logging_level='ERROR')"
    command = [sys.executable, "-c", code, address]
    try:
        subprocess.run(command, timeout=CONNECT_SECONDS, check=True, capture_output=True, text=True)
    except subprocess.TimeoutExpired:
        raise InputError(
            f"No Ray cluster answered at {address} within {CONNECT_SECONDS} s. Give its head's HOST:PORT"
        ) from None
    except subprocess.CalledProcessError as error:
        reason = error.stderr.splitlines()[-1]
        raise InputError(f"The Ray cluster at {address} could not be joined: {reason}") from None
