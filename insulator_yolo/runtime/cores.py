"""How many cores to use, for code that must not wait for PyTorch to import."""

import os
import sys
from functools import cache

# Ultralytics sets OMP_NUM_THREADS to 1 where the user has not, and child processes inherit that. The hook sets this
# spelling of 1 first, so that a user's own 1 can be told from it.
UNCHOSEN = "01"

_chosen: int | None = None


def choose(count: int) -> None:
    """Record a thread count that the user has set in this process.

    Args:
        count: The most that `cores` gives from now on.
    """
    global _chosen
    _chosen = count


def cores() -> int:
    """Count the physical cores that this process may use, or fewer if the user or Ray says so."""
    limit = _chosen or _from_environment() or _from_ray()
    physical = _physical_cores()
    return min(limit, physical) if limit else physical


@cache
def _physical_cores() -> int:
    """Within the process's affinity and its container's quota."""
    import joblib

    return joblib.cpu_count(only_physical_cores=True)


def _from_environment() -> int | None:
    for name in ("MKL_NUM_THREADS", "OMP_NUM_THREADS"):  # in PyTorch's order
        value = os.environ.get(name, "").strip()
        if value.isdecimal() and value != UNCHOSEN:
            return int(value)
    return None


def _from_ray() -> int | None:
    """The CPUs that Ray has given this actor or task."""
    ray = sys.modules.get("ray")
    if not ray or not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    if context.worker.mode != ray.WORKER_MODE:
        return None
    assigned = context.get_assigned_resources().get("CPU", 1)
    return max(int(assigned), 1)
