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

SIDE = 32  # of the thumbnail
KEPT = 16  # the side of the block of coefficients that is kept
SAME_PHOTO = 0.75  # the least cosine similarity. Copies score over 0.9, and similar scenes up to 0.7.
NOISE = 3  # grey levels of contrast that are not magnified
PICTURES_PER_TASK = 16
MAX_THREADS = 8
ROWS_PER_PRODUCT = 256
MAX_PICTURES = 200_000  # comparing grows with the square. It is a small part of the time at a tenth of this.

_PIXELS = np.arange(SIDE)
_FREQUENCIES = np.arange(KEPT)


def _dct_matrix() -> np.ndarray:
    angles = np.pi * _FREQUENCIES[:, None] * (_PIXELS + 0.5) / SIDE  # (KEPT, SIDE)
    return np.cos(angles).astype(np.float32)


def _blur_matrix() -> np.ndarray:
    distances = _PIXELS[:, None] - _PIXELS  # (SIDE, SIDE)
    weights = np.exp(-0.5 * distances**2, dtype=np.float32)
    return weights / weights.sum(axis=1, keepdims=True)


def _flip_signs() -> np.ndarray:
    """What each of the four flips multiplies the coefficients by: a flip negates the odd frequencies of its axis."""
    signs = []
    for down in 1, -1:
        for across in 1, -1:
            signs.append(np.outer(down**_FREQUENCIES, across**_FREQUENCIES))
    return np.array(signs, np.float32)  # (4, KEPT, KEPT)


_DCT = _dct_matrix()
_BLUR = _blur_matrix()
_FLIP_SIGNS = _flip_signs()


def fingerprints(paths: Sequence[Path]) -> tuple[np.ndarray, dict[int, str]]:
    """Read pictures and take their fingerprints.

    Args:
        paths: The pictures.

    Returns:
        Fingerprints of unit length with shape (pictures, KEPT, KEPT), and by index why some pictures could not be
        read. The fingerprints of those, and of blank pictures, are all zero.

    Raises:
        InputError: If there are more than `MAX_PICTURES`.
    """
    if len(paths) > MAX_PICTURES:
        raise InputError(f"{len(paths):,} pictures are over the limit of {MAX_PICTURES:,}")
    prints = np.zeros((len(paths), KEPT, KEPT), np.float32)
    errors = {}

    def read_from(start: int) -> None:
        end = min(start + PICTURES_PER_TASK, len(paths))
        thumbnails = np.zeros((end - start, SIDE, SIDE), np.float32)
        for index in range(start, end):
            try:
                thumbnails[index - start] = _thumbnail(paths[index])
            except InputError as error:
                errors[index] = str(error)
        prints[start:end] = _transform(thumbnails)

    threads = min(os.cpu_count() or 1, MAX_THREADS)
    starts = range(0, len(paths), PICTURES_PER_TASK)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read_from, starts))
    return prints, dict(sorted(errors.items()))


def _thumbnail(path: Path) -> np.ndarray:
    grey = read_picture(path, at_least=SIDE, mode="L")
    small = grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    return np.asarray(small)


def _blurred(thumbnails: np.ndarray) -> np.ndarray:
    return _BLUR @ thumbnails @ _BLUR.T


def _transform(thumbnails: np.ndarray) -> np.ndarray:
    """Even out the local contrast first. Otherwise one skyline outweighs all else, and brightening shifts too much."""
    detail = thumbnails - _blurred(thumbnails)
    contrast = np.sqrt(_blurred(detail**2))
    evened = detail / (contrast + NOISE)
    prints = _DCT @ evened @ _DCT.T  # (pictures, KEPT, KEPT)
    lengths = np.linalg.norm(prints, axis=(1, 2), keepdims=True)
    unit_prints = prints / np.maximum(lengths, 1)
    has_detail = lengths > SIDE
    return np.where(has_detail, unit_prints, 0)


def similarity(one: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Compare one picture with others, in each of its eight poses.

    Args:
        one: A fingerprint, with shape (KEPT, KEPT).
        others: Fingerprints, with shape (others, KEPT, KEPT).

    Returns:
        The cosine similarity of each of the others to the pose that fits it best.
    """
    flips = _FLIP_SIGNS * one
    turns = _FLIP_SIGNS * one.T
    poses = np.concatenate([flips, turns])
    cosines = _flat(others) @ _flat(poses).T  # (others, 8)
    return cosines.max(axis=1)


def _flat(prints: np.ndarray) -> np.ndarray:
    return prints.reshape(-1, KEPT * KEPT)


def _pose_free(prints: np.ndarray) -> np.ndarray:
    """Vectors whose product is at least the similarity: the coefficients' sizes, each mirror pair in order of size."""
    sizes = np.abs(prints)
    mirrored = sizes.transpose(0, 2, 1)
    larger = np.maximum(sizes, mirrored)
    smaller = np.minimum(sizes, mirrored)
    above_diagonal = _FREQUENCIES[:, None] < _FREQUENCIES
    return _flat(np.where(above_diagonal, larger, smaller))


def _candidates(these: np.ndarray, those: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each of `these` with all of `those` that could be copies of it. When the two are one array, only earlier ones."""
    only_earlier = these is those
    rows = _pose_free(these)
    columns = _pose_free(those)
    for start in range(0, len(rows), ROWS_PER_PRODUCT):
        end = start + ROWS_PER_PRODUCT
        compared = columns[:end] if only_earlier else columns
        bounds = rows[start:end] @ compared.T
        for index, is_near in enumerate(bounds >= SAME_PHOTO, start):
            if only_earlier:
                is_near = is_near[:index]
            near = np.flatnonzero(is_near)
            if len(near):
                yield index, near


def copies_between(these: np.ndarray, those: np.ndarray, limit: int = 16) -> Iterator[tuple[int, int]]:
    """Find the pictures of two sets that show one photo.

    Args:
        these: The fingerprints of one set.
        those: The fingerprints of the other.
        limit: How many copies to give for each of `these`, at most.

    Yields:
        An index into `these` and one into `those`. The closest copy of each picture comes first.
    """
    for index, near in _candidates(these, those):
        likeness = similarity(these[index], those[near])
        closest_first = np.argsort(-likeness, kind="stable")
        for candidate in closest_first[:limit]:
            if likeness[candidate] >= SAME_PHOTO:
                yield index, int(near[candidate])


def group_copies(prints: np.ndarray) -> np.ndarray:
    """Sort pictures by the photo that they show. A copy of a copy counts too.

    Args:
        prints: The pictures' fingerprints.

    Returns:
        For each picture, the index of the first that shows the same photo.
    """
    groups = np.arange(len(prints))
    for index, near in _candidates(prints, prints):
        own_group = groups[index]
        outsiders = near[groups[near] != own_group]
        likeness = similarity(prints[index], prints[outsiders])
        copies = outsiders[likeness >= SAME_PHOTO]
        joined = {own_group, *groups[copies]}
        first = min(joined)
        for group in joined - {first}:
            groups[groups == group] = first
    return groups
