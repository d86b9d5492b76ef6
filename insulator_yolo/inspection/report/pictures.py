"""The folder of pictures beside the report."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from insulator_yolo.errors import InputError
from insulator_yolo.inspection.decisions.reviewed import Sighting
from insulator_yolo.inspection.gallery import as_jpeg, overview, strip_scale
from insulator_yolo.inspection.report.originals import original_file, read_original
from insulator_yolo.inspection.search.frame import CROP_SIDE, Frame, crop_region
from insulator_yolo.inspection.store import PICTURES, Picture, Store
from insulator_yolo.inspection.summary import Summary, View
from insulator_yolo.runtime.turned import TurnedBox

PICTURE_NAME = re.compile(r"[0-9a-f]{16}\.jpg")


class _Cut(NamedTuple):
    """A picture of a part of a view, at a scale of its pixels for each of the photo's."""

    name: str
    region: TurnedBox
    scale: float


def crop_of(sighting: Sighting, view: View) -> TurnedBox:
    """Work out what a finding's close crop shows.

    Args:
        sighting: The finding.
        view: Its picture.

    Returns:
        An upright square.
    """
    left, top, right, bottom = crop_region(np.array(sighting.finding.box.corners), np.array(view.size)).tolist()
    return TurnedBox((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, angle=0)


def cut_pictures(store: Store, summary: Summary) -> set[str]:
    """Store a picture of what people drew or moved, and of all that a folder of an earlier format lacks.

    Args:
        store: The inspection's.
        summary: What it comes to.

    Returns:
        The names of the new pictures.
    """
    stored = store.picture_names()
    flight = store.flight()
    renewed = set()
    for view in summary.views:
        for name, picture in _missing_pictures(store, flight, view, list(_cuts(view)), stored).items():
            store.add_picture(name, picture)
            stored[name] = picture.rough
            renewed.add(name)
    return renewed


def write_pictures(store: Store, summary: Summary) -> set[str]:
    """Leave just those that the report shows. The database keeps the others, in case they are wanted again.

    Args:
        store: The inspection's.
        summary: What it comes to.

    Returns:
        The names of the pictures in the folder, without their suffix.
    """
    renewed = cut_pictures(store, summary)
    stored = store.picture_names()
    wanted = {name for old in summary.carried for name in (old.close, old.wide)}
    for view in summary.views:
        wanted.update([name for name in view.ids if name in stored][:1])
        wanted.update(item.picture for item in view.sightings + view.gallery)
    wanted &= stored.keys()

    folder = store.folder / PICTURES
    folder.mkdir(exist_ok=True)
    present = {file.stem for file in folder.iterdir() if PICTURE_NAME.fullmatch(file.name)}
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        draft = Path(scratch, "draft")
        for name in (wanted - present) | renewed:
            if picture_to_write := store.picture(name):
                draft.write_bytes(picture_to_write.jpeg)
                draft.replace(folder / f"{name}.jpg")
    for name in present - wanted:
        with suppress(PermissionError):  # it is open in a viewer, and goes next time
            (folder / f"{name}.jpg").unlink()
    return wanted


def _cuts(view: View) -> Iterator[_Cut]:
    for sighting in view.sightings:
        region = crop_of(sighting, view)
        yield _Cut(sighting.picture, region, CROP_SIDE / region.length)
    for string in view.gallery:
        yield _Cut(string.picture, string.strip.region, strip_scale(string.strip.region))


def _missing_pictures(
    store: Store, flight: Path, view: View, cuts: list[_Cut], stored: dict[str, bool]
) -> dict[str, Picture]:
    """Cut them from the photo. Without it, rough ones come from the stored overview, if there is one."""
    missing = [cut for cut in cuts if cut.name not in stored]
    rough = [cut for cut in cuts if stored.get(cut.name)]
    overview_name = next((name for name in view.ids if name in stored), None)
    if overview_name and not missing and not rough:
        return {}

    if original := _original(flight, view):
        frame = Frame(view.size, decode=lambda _: original)
        pictures = _cut_out(frame, missing + rough, rough=False)
        if not overview_name:
            pictures[view.id] = Picture(overview(frame))
        return pictures
    reduced = store.picture(overview_name) if overview_name and missing else None
    if reduced is None:
        return {}
    picture = Image.open(io.BytesIO(reduced.jpeg))
    return _cut_out(Frame(view.size, decode=lambda _: picture), missing, rough=True)


def _original(flight: Path, view: View) -> Image.Image | None:
    path = original_file(flight, view.file, view.content, view.digest, is_video=view.second is not None)
    with suppress(InputError):
        return read_original(path, view.second) if path else None
    return None


def _cut_out(frame: Frame, cuts: list[_Cut], rough: bool) -> dict[str, Picture]:
    return {cut.name: Picture(as_jpeg(frame.strip(cut.region, cut.scale)), rough) for cut in cuts}
