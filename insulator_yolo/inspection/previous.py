"""`inspect --previous`: carrying an earlier inspection's towers, names and open defects into this one."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.decisions.defects import Carried, Joined
from insulator_yolo.inspection.decisions.log import NAME
from insulator_yolo.inspection.records import OPEN, UNREVIEWED, Action
from insulator_yolo.inspection.report.pictures import cut_pictures
from insulator_yolo.inspection.report.work_orders import work_order
from insulator_yolo.inspection.store import Picture, Store, open_inspected
from insulator_yolo.inspection.structures.estimate import Structures
from insulator_yolo.inspection.structures.sites import Site, Sites, match_inspections
from insulator_yolo.inspection.summary import Summary


def read_previous(previous: Path, out: Path) -> dict:
    """Check the earlier inspection before hours of work.

    Args:
        previous: Its folder.
        out: The new one's.

    Returns:
        Its settings.

    Raises:
        InputError: If it is no inspection, or is the new one.
    """
    if previous.resolve() == out.resolve():
        raise InputError(f"--previous {previous} is also --out. Give the new inspection a folder of its own")
    with open_inspected(previous, exclusive=False) as store:
        return store.settings()


def inherited_settings(previous: dict, stored: dict) -> dict:
    """Choose what a folder takes over for want of its own: the list, the structures' names and the severities.

    Args:
        previous: The earlier inspection's settings.
        stored: The folder's own, which a new one lacks.

    Returns:
        The settings to add.
    """
    inherited: dict = {}
    if previous["towers"] and not stored.get("towers"):
        inherited |= dict(towers=previous["towers"], radius=previous["radius"], notes=[], former_towers=[])
    if not stored.get("structures"):
        inherited["structures"] = Structures.from_json(previous.get("structures", [])).for_next_inspection().to_json()
    if "severities" in previous and "severities" not in stored:
        inherited["severities"] = previous["severities"]
    return inherited


def carry_forward(previous: Path, store: Store) -> None:
    """Copy the open defects with their pictures, so that the earlier folder is not needed again.

    Doing it again follows any changes there, but drops no defect that a person has dealt with here.

    Args:
        previous: The earlier inspection's folder.
        store: The new one's, with its towers settled.
    """
    settings = store.settings()
    sites = Sites(settings)
    with open_inspected(previous, exclusive=False) as old_store:
        old = Summary(old_store)
        cut_pictures(old_store, old)
        towers = match_inspections(list(old.named.by_name.values()), sites.present + sites.former)
        store.add_actions(_renamings(old, towers))

        unmatched = {site.id: site for site in map(Site._make, settings.get("carried_towers", []))}
        fresh = {}
        for defect in old.defects:
            if defect.state != OPEN:
                continue
            name = old.tower_of(defect)
            site = old.named.by_name.get(name)
            if site and site.id not in towers:
                site = unmatched[site.id] = site._replace(name=name)
            elif site:
                site = towers[site.id]
            fresh[defect.id] = _carried(old_store, old, defect, site, store)

    dealt_with = {action.subject for action in store.actions()}
    known = map(Carried._make, settings.get("carried", []))
    kept = {each.id: each for each in known if each.source != old.settings["id"] or each.id in dealt_with}
    store.change_settings(
        dict(
            carried=list((kept | fresh).values()),
            carried_towers=list(unmatched.values()),
            carried_notes=[_note(old, len(fresh))],
        )
    )


def _renamings(old: Summary, towers: dict[str, Site]) -> Iterator[Action]:
    """What reviewers said of the old towers' names, as actions on the new ones."""
    for site in old.named.by_name.values():
        new = towers.get(site.id)
        for action in old.log.about(old.named.ids(site)):
            if new and action.field == NAME:
                overrules = tuple(short_hash(other, new.id) for other in action.overrules)
                yield action._replace(id=short_hash(action.id, new.id), subject=new.id, overrules=overrules)


def _carried(old_store: Store, old: Summary, defect: Joined, tower: Site | None, store: Store) -> Carried:
    order = work_order(old_store, old, defect)
    heading = old.view_of(defect.sightings[0]).camera.heading if defect.sightings else defect.carried[0].heading
    return Carried(
        id=order.id,
        source=old.settings["id"],
        since=order.since,
        tower=tower.id if tower else None,
        kind=order.kind,
        severity=order.severity,
        place=order.place,
        note=order.note,
        is_disputed=order.is_disputed,
        position=order.position,
        position_of=order.position_of,
        heading=heading,
        file=order.file,
        time=order.time,
        close=_stored(store, order.close),
        wide=_stored(store, order.wide),
    )


def _stored(store: Store, jpeg: bytes) -> str:
    """Store a picture if there is one, and give its name."""
    if not jpeg:
        return ""
    name = short_hash(sha256(jpeg).hexdigest())
    store.add_picture(name, Picture(jpeg))
    return name


def _note(old: Summary, count: int) -> str:
    note = f"Open defects carried from {old.settings['title']}, inspected {old.day}: {count}"
    if waiting := old.counts[UNREVIEWED]:
        note += f". Sightings that no one judged there, which are not carried: {waiting}"
    return note
