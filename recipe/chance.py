"""Random draws that NumPy's generator lacks."""

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate

import cv2
import numpy as np
from numpy.random import Generator


def pick[T](rng: Generator, weights: dict[T, float]) -> T:
    """Draw a key, with a chance in proportion to its weight."""
    totals = list(accumulate(weights.values()))
    return list(weights)[bisect(totals, rng.random() * totals[-1])]


def one_of[T](rng: Generator, choices: Sequence[T]) -> T:
    """Draw an item. NumPy's `choice` would first turn the whole list into an array."""
    return choices[rng.integers(len(choices))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a number so that each doubling between the limits is as likely as any other."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: Generator, shape: tuple[int, int], cells: tuple[int, int]) -> np.ndarray:
    """Draw blotches with a deviation of about 1.

    Args:
        rng: The source of randomness.
        shape: The rows and columns of the result.
        cells: About how many blotches fit down it and across it.
    """
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
