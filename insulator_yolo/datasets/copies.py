"""Find copies of a photo by its pixels, through flips, right-angle turns, resizing, brightening and recompression.

A fingerprint is the low-frequency DCT of a small grey thumbnail. A flip only changes the signs of its coefficients and
a turn also transposes them, so one fingerprint serves all eight poses, and the coefficients' sizes alone bound the best
of the eight similarities. That bound rules out nearly all pairs in one matrix product.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import read_picture

SIDE, KEPT = 32, 16  # of the thumbnail, and of the block of coefficients
SAME_PHOTO = 0.75  # the least cosine similarity. Copies score over 0.9, and similar scenes up to 0.7.
NOISE = 3  # grey levels of contrast that are not magnified
CHUNK = 16
MAX_PICTURES = 200_000  # comparing grows with the square. It is a small part of the time at a tenth of this.

_FREQUENCY = np.arange(KEPT)
_DCT = np.cos(np.pi * _FREQUENCY[:, None] * (np.arange(SIDE) + 0.5) / SIDE).astype(np.float32)
_BLUR = np.exp(-0.5 * (np.arange(SIDE)[:, None] - np.arange(SIDE)) ** 2, dtype=np.float32)
_BLUR /= _BLUR.sum(1, keepdims=True)
_SIGNS = np.array([np.outer(y**_FREQUENCY, x**_FREQUENCY) for y in (1, -1) for x in (1, -1)], np.float32)


def fingerprints(paths: Sequence[Path]) -> tuple[np.ndarray, dict[int, str]]:
    """(N, KEPT, KEPT) unit fingerprints, and why some could not be read. Those, and blank pictures, are all zero."""
    if len(paths) > MAX_PICTURES:
        raise InputError(f"{len(paths):,} pictures are over the limit of {MAX_PICTURES:,}")
    prints, errors = np.zeros((len(paths), KEPT, KEPT), np.float32), {}

    def read(start: int) -> None:
        thumbnails = np.zeros((min(CHUNK, len(paths) - start), SIDE, SIDE), np.float32)
        for i, thumbnail in enumerate(thumbnails, start):
            try:
                grey = read_picture(paths[i], SIDE, "L")
                thumbnail[:] = np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
            except InputError as error:
                errors[i] = str(error)
        prints[start : start + CHUNK] = _transform(thumbnails)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        list(pool.map(read, range(0, len(paths), CHUNK)))
    return prints, dict(sorted(errors.items()))


def _transform(thumbnails: np.ndarray) -> np.ndarray:
    """Even out the local contrast first. Otherwise one skyline outweighs all else, and brightening shifts too much."""
    detail = thumbnails - _BLUR @ thumbnails @ _BLUR.T
    prints = _DCT @ (detail / (np.sqrt(_BLUR @ detail**2 @ _BLUR.T) + NOISE)) @ _DCT.T
    lengths = np.linalg.norm(prints, axis=(1, 2), keepdims=True)
    return np.where(lengths > SIDE, prints / np.maximum(lengths, 1), 0)


def similarity(one: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How alike each of `others` is to the best-fitting pose of `one`."""
    poses = np.concatenate([_SIGNS * one, _SIGNS * one.T]).reshape(8, -1)
    return (others.reshape(-1, KEPT * KEPT) @ poses.T).max(1)


def _pose_free(prints: np.ndarray) -> np.ndarray:
    sizes, mirrored = np.abs(prints), np.abs(prints).transpose(0, 2, 1)
    upper = _FREQUENCY[:, None] < _FREQUENCY
    return np.where(upper, np.maximum(sizes, mirrored), np.minimum(sizes, mirrored)).reshape(-1, KEPT * KEPT)


def _candidates(these: np.ndarray, those: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each of `these` with all of `those` that could be copies of it. When the two are one array, only earlier ones."""
    rows, columns = _pose_free(these), _pose_free(those)
    for start in range(0, len(rows), 256):
        end = start + 256 if these is those else len(columns)
        for i, near in enumerate(rows[start : start + 256] @ columns[:end].T >= SAME_PHOTO, start):
            if len(found := np.flatnonzero(near[:i] if these is those else near)):
                yield i, found


def copies_between(these: np.ndarray, those: np.ndarray, most: int = 16) -> Iterator[tuple[int, int]]:
    """Index pairs that show one photo: up to `most` for each of `these`, the closest first."""
    for i, found in _candidates(these, those):
        alike = similarity(these[i], those[found])
        yield from ((i, int(found[j])) for j in np.argsort(-alike, kind="stable")[:most] if alike[j] >= SAME_PHOTO)


def group_copies(prints: np.ndarray) -> np.ndarray:
    """For each picture, the index of the first that shows the same photo."""
    groups = np.arange(len(prints))
    for i, found in _candidates(prints, prints):
        found = found[groups[found] != groups[i]]
        joined = {groups[i], *groups[found[similarity(prints[i], prints[found]) >= SAME_PHOTO]]}
        for group in joined - {min(joined)}:
            groups[groups == group] = min(joined)
    return groups


def join_groups(groups: np.ndarray, keys: Sequence[object]) -> list[int]:
    """A group number for each picture, once the groups of pictures with equal keys are joined."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and `audit` has no use for it

    joined = DisjointSet(range(len(groups)))
    first: dict[object, int] = {}
    for i, key in enumerate(keys):
        joined.merge(i, int(groups[i]))
        joined.merge(i, first.setdefault(key, i))
    return [joined[i] for i in range(len(groups))]
