"""What people have checked in an inspection, for a model to learn from."""

from pathlib import Path
from typing import NamedTuple

from insulator_yolo.inspection.records import CONFIRMED, REJECTED, Box
from insulator_yolo.inspection.report.originals import original_file
from insulator_yolo.inspection.store import open_inspected
from insulator_yolo.inspection.summary import Summary, View


class ReviewedPhoto(NamedTuple):
    """A photo of which a person has checked something. Boxes have their latest classes and corners.

    Attributes:
        name: Its path, relative to the flight.
        path: Where it is, or None if it is no longer there or now shows another picture.
        size: Its upright width and height, in which the boxes are.
        tower: Its tower's name, or an empty one.
        defects: The findings that were confirmed or drawn.
        rejected_defects: The findings that are none.
        undecided_defects: The findings that are unreviewed or disputed. They teach nothing, even on a checked string.
        strings: The strings that were drawn, moved or confirmed.
        rejected_strings: The strings that are none.
        checked_strings: The strings that were looked over, and have no defects but those above. Some that the model
            doubted may be no strings at all. There are none while the photo has a missed defect that no one has drawn.
        checked_whole: Whether the same holds for the whole photo, as for one in which no string was found.
    """

    name: str
    path: Path | None
    size: tuple[int, int]
    tower: str
    defects: list[Box]
    rejected_defects: list[Box]
    undecided_defects: list[Box]
    strings: list[Box]
    rejected_strings: list[Box]
    checked_strings: list[Box]
    checked_whole: bool


def reviewed_photos(folder: str | Path) -> list[ReviewedPhoto]:
    """List what people have checked. It works while the review server runs.

    Args:
        folder: The `out` of an earlier `inspect`.

    Returns:
        Each photo of the latest flight of which anything was checked, in the flight's order. A copy of a photo is
        listed once, and videos are left out.

    Raises:
        InputError: If the folder is not an inspection's.
    """
    with open_inspected(Path(folder), exclusive=False) as store:
        views = Summary(store).views
        flight = store.flight()
    photos: dict[str, ReviewedPhoto] = {}
    for view in views:
        if view.second is not None or view.earlier or view.content in photos:
            continue
        photo = _reviewed_photo(view)
        boxes = photo.defects + photo.rejected_defects + photo.strings + photo.rejected_strings + photo.checked_strings
        if boxes or photo.checked_whole:
            path = original_file(flight, view.file, view.content, view.digest, is_video=False)
            photos[view.content] = photo._replace(path=path)
    return list(photos.values())


def _reviewed_photo(view: View) -> ReviewedPhoto:
    checked_whole = view.seen_whole and not view.has_missed_defect
    photo = ReviewedPhoto(view.file, None, view.size, view.tower, [], [], [], [], [], [], checked_whole)
    defects_by_review = {CONFIRMED: photo.defects, REJECTED: photo.rejected_defects}
    for sighting in view.sightings:
        defects_by_review.get(sighting.review, photo.undecided_defects).append(sighting.finding.box)
    for string in view.gallery:
        if string.review == REJECTED:
            photo.rejected_strings.append(string.strip.box)
            continue
        if string.review == CONFIRMED:
            photo.strings.append(string.strip.box)
        if string.is_checked and not view.has_missed_defect:
            photo.checked_strings.append(string.strip.box)
    return photo
