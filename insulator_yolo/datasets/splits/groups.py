"""The pictures that must share a split: the copies of one photo, and the photos of one scene."""

from collections import defaultdict

import numpy as np

from insulator_yolo.datasets.copies import fingerprints, group_copies
from insulator_yolo.datasets.names import ROBOFLOW_SUFFIX
from insulator_yolo.datasets.records import Picture

type Group = list[Picture]


def splits_of(group: Group) -> set[str]:
    """Find where a group's pictures are.

    Args:
        group: The pictures.

    Returns:
        Their splits. More than one is a leak, and none means that no picture has a split yet.
    """
    return {picture.split for picture in group if picture.split}


def group_pictures(pictures: list[Picture], problems: list[str]) -> list[Group]:
    """Group pictures by their pixels, their scenes and their names.

    Args:
        pictures: The pictures of all sources.
        problems: Gets a line for each picture that is left out.

    Returns:
        The groups, without the pictures that do not decode or that lack their copy's boxes.
    """
    prints, errors = fingerprints([picture.path for picture in pictures])
    for error in errors.values():
        problems.append(f"{error}. It is left out")
    first_copies = group_copies(prints)
    left_out = errors.keys() | _unlabelled_copies(pictures, first_copies, problems)

    groups = defaultdict(list)
    for index, group_number in enumerate(_join_relatives(pictures, first_copies)):
        if index not in left_out:
            groups[group_number].append(pictures[index])
    return list(groups.values())


def _join_relatives(pictures: list[Picture], first_copies: np.ndarray) -> list[int]:
    """A group number for each picture, which it shares with its copies, its kin, their copies, and so on."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    indices = range(len(pictures))
    joined = DisjointSet(indices)
    first_of_kin: dict[object, int] = {}
    for index, picture in enumerate(pictures):
        first_relative = first_of_kin.setdefault(_kinship(picture), index)
        joined.merge(index, int(first_copies[index]))
        joined.merge(index, first_relative)
    return [joined[index] for index in indices]


def _kinship(picture: Picture) -> object:
    """Equal for pictures that belong together though their pixels differ."""
    if picture.scene:
        return picture.scene
    stem = picture.name.stem
    if ROBOFLOW_SUFFIX.search(stem):  # its augmented copies may be cropped or turned by any angle
        return ROBOFLOW_SUFFIX.sub("", stem)
    return picture


def _unlabelled_copies(pictures: list[Picture], first_copies: np.ndarray, problems: list[str]) -> set[int]:
    """The indices of pictures with no boxes whose copy has some. They would teach that its defects are background."""
    labelled = {}
    for picture, photo in zip(pictures, first_copies):
        if picture.boxes:
            labelled[photo] = picture
    found = set()
    for index, picture in enumerate(pictures):
        copy = labelled.get(first_copies[index])
        if copy and not picture.boxes:
            found.add(index)
            problems.append(f"{picture.name}: left out: it has no boxes, but its copy {copy.name} has")
    return found
