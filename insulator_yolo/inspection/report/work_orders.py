"""What an inspection hands over: its defects as work orders, and the joins that it suggests to a reviewer."""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.inspection.decisions.defects import Joined
from insulator_yolo.inspection.decisions.reading import MAX_NAME_LENGTH
from insulator_yolo.inspection.handover.defects import Defect
from insulator_yolo.inspection.handover.joins import Seen, Suggestion, suggest_joins
from insulator_yolo.inspection.handover.kmz import TowerPin, write_kmz
from insulator_yolo.inspection.handover.workbook import Gap, write_workbook
from insulator_yolo.inspection.records import UNREVIEWED
from insulator_yolo.inspection.report.defect_pictures import marked_pictures
from insulator_yolo.inspection.store import KMZ, WORKBOOK, Store
from insulator_yolo.inspection.structures.sites import Site
from insulator_yolo.inspection.summary import Summary
from insulator_yolo.inspection.tower_status import INCOMPLETE, NO_FINDING

MAX_SEVERITIES = 20


def severity_settings(severities: str | Sequence[str] | None) -> dict:
    """Read a utility's list of severities.

    Args:
        severities: The most urgent first. In one text, they are parted by commas.

    Returns:
        The settings that store it, or none if no list is given.

    Raises:
        InputError: If it is no list of short names that differ.
    """
    if severities is None:
        return {}
    parts = severities.split(",") if isinstance(severities, str) else severities
    names = [" ".join(part.split()) for part in parts if part.strip()]
    is_short = all(len(name) <= MAX_NAME_LENGTH and name.isprintable() for name in names)
    if not (is_short and 2 <= len(set(names)) == len(names) <= MAX_SEVERITIES):
        raise InputError(
            f"--severities must be 2 to {MAX_SEVERITIES} different names of up to {MAX_NAME_LENGTH} characters, "
            f'parted by commas and the most urgent first, such as "P1,P2,P3". It has {names}'
        )
    return {"severities": names}


def handover_writers(store: Store, summary: Summary) -> dict[str, Callable[[Path], None]]:
    """Prepare the files that a crew gets.

    Args:
        store: The inspection's, with its pictures written.
        summary: What it comes to.

    Returns:
        For each file's name, a function that writes it to a path.
    """
    defects = [work_order(store, summary, defect) for defect in summary.defects]
    pins = []
    for name, tally in summary.towers.items():
        site = summary.named.by_name[name]
        pins.append(TowerPin(name, site.position, position_of(site), tally.status, tally.reason))
    shared: dict = dict(defects=defects, severities=summary.severities)
    return {
        WORKBOOK: partial(write_workbook, gaps=_gaps(summary), **shared),
        KMZ: partial(write_kmz, title=summary.settings["title"], towers=pins, **shared),
    }


def work_order(store: Store, summary: Summary, defect: Joined) -> Defect:
    """Gather what a crew needs to know of one defect.

    Args:
        store: The inspection's.
        summary: What it comes to.
        defect: One of its defects.

    Returns:
        The defect at its tower, or where its picture was taken if it has no tower.
    """
    if defect.sightings:
        best = defect.sightings[0]
        view = summary.view_of(best)
        close, wide = marked_pictures(store, view, best)
        file, time, source = view.file, view.place.time, view.place.source
        position = view.place.position if source else None
        if view.second is not None:
            file += f" at {view.second:.1f} s"
    else:
        old = defect.carried[0]
        pictures = map(store.picture, (old.close, old.wide))
        close, wide = (picture.jpeg if picture else b"" for picture in pictures)
        file, time, source, position = old.file, old.time, old.position_of, old.position

    tower = summary.tower_of(defect)
    if site := summary.named.by_name.get(tower):
        position, source = site.position, position_of(site)
    return Defect(
        id=defect.id,
        tower=tower,
        kind=defect.kind,
        severity=defect.severity,
        place=defect.place,
        note=defect.note,
        state=defect.state,
        position=position,
        position_of=source,
        sightings=len(defect.sightings),
        file=file,
        time=time,
        close=close,
        wide=wide,
        since=min((old.since for old in defect.carried), default=summary.day),
        is_disputed=defect.is_disputed,
        is_checked=defect.is_checked,
    )


def position_of(site: Site) -> str:
    """Say how well a tower's position is known.

    Args:
        site: The tower.
    """
    return "listed tower" if site.error is None else f"estimate, ±{math.ceil(site.error)} m"


def suggestions(summary: Summary, reviews: Container[str]) -> list[Suggestion]:
    """Find the sightings that may show one defect.

    Args:
        summary: The inspection.
        reviews: Those of the sightings that are compared.

    Returns:
        The likeliest pairs first. The page leaves out those that a person has declined.
    """
    seen = []
    for view in summary.views:
        for sighting in view.sightings:
            if sighting.review in reviews:
                finding = sighting.finding
                ids = finding.id, summary.defect_ids.get(finding.id, finding.id), view.id
                seen.append(Seen(*ids, view.tower, finding.box, sighting.string, view.size, view.camera))
    return suggest_joins(seen, {name: site.position for name, site in summary.named.by_name.items()})


def _gaps(summary: Summary) -> Iterator[Gap]:
    """A short list of work orders must not be taken for a healthy line."""
    for name, tally in summary.towers.items():
        if tally.coverage != NO_FINDING:
            yield Gap(name, "", tally.coverage, tally.reason)
        elif tally.missed:
            yield Gap(name, "", INCOMPLETE, tally.reason)

    waiting = Counter(view.tower for view in summary.views for each in view.sightings if each.review == UNREVIEWED)
    for name, count in waiting.items():
        yield Gap(name, "", UNREVIEWED, f"sightings that no one has judged, and that have no work order: {count}")

    towers = {file: name for name, tally in summary.towers.items() for file in tally.failed}
    towers |= {view.file: view.tower for view in summary.views if not view.earlier}
    for file, reason in summary.skipped:
        yield Gap(towers.get(file, ""), file, "not read whole", reason)
    for file, reason in summary.unusable:
        yield Gap(towers.get(file, ""), file, "unusable", reason)
    for file in summary.lists["no insulator"]:
        yield Gap(towers.get(file, ""), file, "no insulator", "if it shows one, that was not inspected")
    for file in summary.lists["thermal"]:
        yield Gap("", file, "thermal", "the model knows only visible light")
