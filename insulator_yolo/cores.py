"""How many cores there are, for code that must not wait for PyTorch to import."""

from functools import cache

import joblib


@cache
def cores() -> int:
    """The physical cores that this process may use, within its affinity and its container's quota."""
    return joblib.cpu_count(only_physical_cores=True)
