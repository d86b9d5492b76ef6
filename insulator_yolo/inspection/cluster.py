"""Inspecting on a Ray cluster. Ray Data does the scheduling, the retries and the back pressure."""

import logging
import os
import pickle
import secrets
import site
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from insulator_yolo.errors import InputError, missing
from insulator_yolo.files.shipped import PACKAGE
from insulator_yolo.inspection.inputs.flight import Item
from insulator_yolo.inspection.records import Result
from insulator_yolo.inspection.worker import Options, Worker, failed
from insulator_yolo.runtime.cores import cores
from insulator_yolo.runtime.offline import stay_offline

PHOTOS_PER_TASK, MOST_TASKS = 2, 2000
PATIENCE = 20  # seconds
MOST_ATTEMPTS = 3  # at one file. A worker may die for reasons of its own, but not so often in the same place.
WORKERS_PER_GPU = 4  # decoding needs several cores for each


class _Attempts:
    """Counts the unfinished attempts at each file. It lives on the driver's node, and outlasts the workers."""

    def __init__(self) -> None:
        self.unfinished: Counter[str] = Counter()

    def begin(self, name: str) -> bool:
        """Whether the file may be tried once more."""
        self.unfinished[name] += 1
        return self.unfinished[name] <= MOST_ATTEMPTS

    def finish(self, name: str) -> None:
        del self.unfinished[name]


class _Actor:
    """Loads the model once."""

    def __init__(self, options: Options, flight: Path, package: Path, attempts: Any) -> None:
        stay_offline()
        self.attempts = attempts
        if not flight.is_dir():
            raise InputError(f"{flight} does not exist on a node of the cluster. Put it on a shared file system")
        ours = options.model.is_relative_to(package)  # each node has its own copy, wherever it is installed
        self.worker = Worker(
            replace(options, model=PACKAGE / options.model.relative_to(package)) if ours else options, 1
        )

    def __call__(self, task: dict) -> Iterator[dict]:
        """Each item with its result, or with None if it has killed too many workers."""
        import ray

        for item in pickle.loads(task["items"]):
            result = None
            if ray.get(self.attempts.begin.remote(item.name)):
                (result,) = self.worker.results([item])
                ray.get(self.attempts.finish.remote(item.name))
            yield {"result": pickle.dumps((item, result))}


def cluster_results(
    options: Options, flight: Path, items: Sequence[Item], advance: Callable[[float], None]
) -> Iterator[Result]:
    """One result for each item, in any order. Call it inside `connected`."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    photos = [item for item in items if not item.is_video]
    step = max(PHOTOS_PER_TASK, len(photos) // MOST_TASKS)
    tasks = [[item] for item in items if item.is_video] + [photos[i : i + step] for i in range(0, len(photos), step)]
    workers, needs = _capacity(ray.cluster_resources(), options.device)
    # It starts at what the cluster holds now, and may grow to a worker a task as nodes are added.
    pool = ray.data.ActorPoolStrategy(min_size=1, max_size=len(tasks), initial_size=min(workers, len(tasks)))
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
    counter: Any = ray.remote(_Attempts)
    attempts = counter.options(num_cpus=0, scheduling_strategy=here).remote()
    rows: Any = ray.data.from_items([{"items": pickle.dumps(task)} for task in tasks], override_num_blocks=len(tasks))
    rows = rows.flat_map(_Actor, fn_constructor_args=(options, flight, PACKAGE, attempts), compute=pool, **needs)
    try:
        for batch in rows.iter_batches(batch_size=None, prefetch_batches=0):
            for item, result in map(pickle.loads, batch["result"]):
                advance(item.stamp[0])
                yield result or failed(item, f"its worker died each of the {MOST_ATTEMPTS} times that it was tried")
    except ray.exceptions.RayError as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"The cluster failed: {reason}. Finished files are kept, so run it again to go on") from error


def _capacity(resources: dict, device: str | None) -> tuple[int, dict]:
    """How many workers the cluster holds now, and what each needs."""
    cpus, gpus = max(int(resources.get("CPU", 1)), 1), int(resources.get("GPU", 0))
    if device == "cpu" or not gpus:
        return cpus, dict(num_cpus=1)
    per_gpu = min(max(cpus // gpus, 1), WORKERS_PER_GPU)
    return min(cpus, per_gpu * gpus), dict(num_cpus=1, num_gpus=1 / per_gpu)


@contextmanager
def _environment_restored() -> Iterator[None]:
    before = dict(os.environ)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """`local` starts a cluster on loopback."""
    if not find_spec("ray"):
        raise missing("ray")
    with TemporaryDirectory() as home, _environment_restored():
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # it logs a false alarm about Ray Data's actors
        options: dict = {}
        homes = {name: os.environ[name] for name in ("HOME", "USERPROFILE") if name in os.environ}
        if address == "local":
            os.environ.update(private_head(Path(home)))
            options = dict(num_cpus=cores(), include_dashboard=False, runtime_env={"env_vars": homes})
        else:
            _require_reachable(address)
        import ray

        try:
            ray.init(address, logging_level=logging.ERROR, **options)
            os.environ.update(homes)
            yield
        finally:
            ray.shutdown()


def private_head(home: Path) -> dict[str, str]:
    """The environment in which a Ray head listens on loopback alone and asks no one anything.

    Even with usage statistics off, a head asks the clouds' metadata addresses where it runs, unless its home folder has
    a cluster configuration.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    loopback = dict(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    secret = dict(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex())  # against this machine's other users
    return loopback | secret | dict(HOME=str(home), USERPROFILE=str(home), PYTHONUSERBASE=site.getuserbase())


def _require_reachable(address: str) -> None:
    """Ray itself would try for minutes, in a call that cannot be interrupted."""
    code = "import ray, sys; ray.init(sys.argv[1], logging_level='ERROR')"
    try:
        subprocess.run(
            [sys.executable, "-c", code, address], timeout=PATIENCE, check=True, capture_output=True, text=True
        )
    except subprocess.TimeoutExpired:
        raise InputError(
            f"No Ray cluster answered at {address} within {PATIENCE} s. Give its head's HOST:PORT"
        ) from None
    except subprocess.CalledProcessError as error:
        raise InputError(f"The Ray cluster at {address} could not be joined: {error.stderr.splitlines()[-1]}") from None
