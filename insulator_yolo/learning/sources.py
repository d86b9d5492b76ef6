"""Read lessons from a reviewed inspection, or from labelled photos in any format that `prepare` reads."""

import random
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator_yolo.datasets.names import fold
from insulator_yolo.datasets.readers import read_source
from insulator_yolo.datasets.readers.yolo import KEPT_AS_BACKGROUND
from insulator_yolo.datasets.records import Picture, classes_in
from insulator_yolo.datasets.splits.groups import group_pictures
from insulator_yolo.errors import InputError
from insulator_yolo.files.archive import unpack
from insulator_yolo.files.pictures import is_picture
from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.report.labels import ReviewedPhoto, reviewed_photos
from insulator_yolo.inspection.run import DEFAULT_RADIUS
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.store import DATABASE
from insulator_yolo.inspection.structures.estimate import Structures
from insulator_yolo.learning.lessons import Label, Lesson
from insulator_yolo.runtime.turned import TurnedBox

LABELLED_SHARE = 0.75  # of the photos that are used, where there are too many


class Material(NamedTuple):
    """The lessons of a source, and notes on what was left out."""

    lessons: list[Lesson]
    notes: list[str]


def read_lessons(source: Path, known_classes: Iterable[str], most: int, scratch: Path) -> Material:
    """Read what people have checked.

    Args:
        source: An inspection's folder, or a folder or zip of labelled photos.
        known_classes: The base model's class names.
        most: How many photos there is time for. Beyond that a sample is taken, mostly of those with labels.
        scratch: A folder to unpack a zip in.

    Returns:
        The lessons, in a shuffled order that is the same every time.

    Raises:
        InputError: If the source is missing or unreadable, or its photos are gone.
    """
    if not source.exists():
        raise InputError(f"{source}: no such inspection, folder or zip")
    if (source / DATABASE).is_file():
        return _from_inspection(source, most)
    folder = source
    if not source.is_dir():
        folder = scratch / "source"
        unpack(source, folder)
    return _from_labels(folder, source, set(map(fold, known_classes)), most)


def _from_inspection(folder: Path, most: int) -> Material:
    photos = reviewed_photos(folder)
    gone = [photo.name for photo in photos if photo.path is None]
    if gone:
        raise InputError(
            f"{folder}: {len(gone)} reviewed photos have moved or changed, such as {gone[0]}. "
            "Point at the flight with `insulator-yolo review --flight`"
        )
    lessons = [_reviewed_lesson(photo, photo.path) for photo in photos if photo.path]
    labelled = [lesson for lesson in lessons if lesson.labels]
    others = [lesson for lesson in lessons if not lesson.labels]
    return Material(*_sample(labelled, others, most))


def _reviewed_lesson(photo: ReviewedPhoto, path: Path) -> Lesson:
    lesson = Lesson(path, photo.tower or photo.name)
    for box in photo.defects + photo.strings:
        lesson.labels.append(Label(box.name, box.corners))
    for box in photo.checked_strings + photo.defects + photo.rejected_defects:
        lesson.defect_free.append(box.along_axis)
    if photo.checked_whole:
        lesson.defect_free.append(TurnedBox.upright([0, 0, *photo.size]))
    lesson.string_free = [box.along_axis for box in photo.rejected_strings]
    lesson.undecided = [box.along_axis for box in photo.undecided_defects]
    return lesson


def _from_labels(folder: Path, shown_as: Path, known_classes: set[str], most: int) -> Material:
    _, source = read_source(folder, shown_as)
    checked = []
    for file, picture in source.pictures.items():
        has_label_file = not is_picture(source.labellings[file][0].reference.file)  # a background stands for its own
        if has_label_file:
            picture.boxes = [box for box in picture.boxes if box.name not in picture.unchecked]
            checked.append(picture)
    checked.sort(key=lambda picture: picture.name)
    used_classes = set(map(fold, classes_in(checked)))
    if numbered := sorted(filter(str.isdigit, used_classes)):
        raise InputError(f"{shown_as}: the class {numbered[0]} has no name. List the names in a classes.txt")

    problems = [problem for problem in source.problems if KEPT_AS_BACKGROUND not in problem]
    labelled = [picture for picture in checked if picture.boxes]
    others = [picture for picture in checked if not picture.boxes]
    pictures, notes = _sample(labelled, others, most)
    if unchecked_count := len(source.pictures) - len(checked):
        notes.append(f"{unchecked_count} photos have no label file, and so teach nothing")
    _name_scenes(pictures)
    lessons = []
    for number, group in enumerate(group_pictures(pictures, problems)):
        for picture in group:
            unchecked = (known_classes - used_classes) | set(map(fold, picture.unchecked))
            lessons.append(_labelled_lesson(picture, str(number), unchecked))
    return Material(lessons, notes + problems)


def _labelled_lesson(picture: Picture, group: str, unchecked: set[str]) -> Lesson:
    frame = Frame.of_file(picture.path)
    whole = [TurnedBox.upright(frame.whole)]
    lesson = Lesson(picture.path, group, defect_free=whole, string_free=whole, unchecked=unchecked)
    for box in picture.boxes:
        corners = np.tile(frame.size, 2) * box.corners
        lesson.labels.append(Label(box.name, corners.tolist()))
    return lesson


def _name_scenes(pictures: list[Picture]) -> None:
    """Give photos that have positions the structure that they show as their scene."""
    shots = [(str(picture.name), photo_shot(read_tags(picture.path))) for picture in pictures]
    in_flight_order = sorted(shots, key=lambda named: (named[1].place.time, named[0]))
    structures = Structures.from_json([]).updated(in_flight_order, DEFAULT_RADIUS)
    for picture, (_, shot) in zip(pictures, shots):
        name, _ = structures.of(shot)
        picture.scene = picture.scene or name or None


def _sample[T](labelled: list[T], others: list[T], most: int) -> tuple[list[T], list[str]]:
    """At most so many photos, and a note if some are left out."""
    rng = random.Random(0)
    labelled_count = min(len(labelled), max(round(LABELLED_SHARE * most), most - len(others)))
    other_count = min(len(others), most - labelled_count)
    chosen = rng.sample(labelled, labelled_count) + rng.sample(others, other_count)
    rng.shuffle(chosen)
    total = len(labelled) + len(others)
    if len(chosen) == total:
        return chosen, []
    return chosen, [f"There is time for {len(chosen)} of the {total} checked photos. More --minutes take more"]
