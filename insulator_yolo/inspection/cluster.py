"""Inspecting on a Ray cluster. Ray Data does the scheduling, the retries and the back pressure."""

import logging
import os
import pickle
import secrets
import site
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from insulator_yolo.cores import cores
from insulator_yolo.errors import InputError, missing
from insulator_yolo.inspection.flight import Item
from insulator_yolo.inspection.records import Result
from insulator_yolo.inspection.worker import Options, Worker
from insulator_yolo.offline import stay_offline
from insulator_yolo.shipped import PACKAGE

PHOTOS_PER_TASK, MOST_TASKS = 2, 2000
PATIENCE = 20  # seconds


class _Actor:
    """Loads the model once."""

    def __init__(self, options: Options, flight: Path, package: Path) -> None:
        stay_offline()
        if not flight.is_dir():
            raise InputError(f"{flight} does not exist on a node of the cluster. Put it on a shared file system")
        ours = options.model.is_relative_to(package)  # each node has its own copy, wherever it is installed
        self.worker = Worker(
            replace(options, model=PACKAGE / options.model.relative_to(package)) if ours else options, 1
        )

    def __call__(self, task: dict) -> Iterator[dict]:
        for result in self.worker.results(pickle.loads(task["items"])):
            yield {"result": pickle.dumps(result)}


def cluster_results(
    options: Options, flight: Path, items: Sequence[Item], advance: Callable[[float], None]
) -> Iterator[Result]:
    """One result for each item, in any order. Call it inside `connected`."""
    import ray

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    photos, sizes = [item for item in items if not item.is_video], {item.name: item.stamp[0] for item in items}
    step = max(PHOTOS_PER_TASK, len(photos) // MOST_TASKS)
    tasks = [[item] for item in items if item.is_video] + [photos[i : i + step] for i in range(0, len(photos), step)]
    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0)) if options.device != "cpu" else 0
    cpus = max(int(resources.get("CPU", 1)), 1)
    share = {"num_gpus": 1 / min(max(cpus // gpus, 1), 4)} if gpus else {}  # decoding needs several cores for each GPU
    most = min(cpus, 4 * gpus or cpus, len(tasks))
    rows: Any = ray.data.from_items([{"items": pickle.dumps(task)} for task in tasks], override_num_blocks=len(tasks))
    pool = ray.data.ActorPoolStrategy(min_size=1, max_size=most, initial_size=most)
    rows = rows.flat_map(_Actor, fn_constructor_args=(options, flight, PACKAGE), compute=pool, num_cpus=1, **share)
    try:
        for batch in rows.iter_batches(batch_size=None, prefetch_batches=0):
            for result in map(pickle.loads, batch["result"]):
                advance(sizes[result.name])
                yield result
    except ray.exceptions.RayError as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"The cluster failed: {reason}. Finished files are kept, so run it again to go on") from error


@contextmanager
def connected(address: str) -> Iterator[None]:
    """`local` starts a cluster on loopback."""
    if not find_spec("ray"):
        raise missing("ray")
    with TemporaryDirectory() as home, patch.dict(os.environ):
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
