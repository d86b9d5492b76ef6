"""`inspect`, from a flight to its folder of outputs."""

import os
import uuid
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from insulator_yolo.errors import InputError
from insulator_yolo.files.atomic import replacing
from insulator_yolo.files.digests import short_hash
from insulator_yolo.files.shipped import user_or_shipped
from insulator_yolo.inspection import cluster
from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.flight import Item, list_flight
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.inputs.tower_list import Tower, read_towers
from insulator_yolo.inspection.records import REJECTED
from insulator_yolo.inspection.report.outputs import Inspection, write_outputs
from insulator_yolo.inspection.store import FORMAT, VIDEOS, Store, open_store
from insulator_yolo.inspection.towers import Towers
from insulator_yolo.inspection.video.srt import read_srt, swapped
from insulator_yolo.inspection.worker import Options, Worker
from insulator_yolo.runtime.backends.choice import model_digest
from insulator_yolo.runtime.cores import cores
from insulator_yolo.runtime.offline import stay_offline

MOST_THREADS = 16  # each holds a decoded photo
RADIUS = 100  # metres


def inspect(
    flight: str | Path,
    out: str | Path,
    model: str | Path = "insulator-n.pt",
    towers: str | Path | None = None,
    conf: float = 0.25,
    *,
    strings: Sequence[str] = (),
    defects: Sequence[str] = (),
    tile: bool = False,
    radius: float | None = None,
    encoding: str | None = None,
    rate: float = 2,
    srt_order: str | None = None,
    annotate: bool = False,
    device: str | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Inspection:
    """Find the defects in a flight, and write a report, CSV, GeoJSON and COCO. A second call does only what is left.

    Args:
        flight: A folder of photos and videos at any depth, or one file. It is never changed.
        out: The inspection's folder, which may lie inside the flight.
        model: A checkpoint, ensemble or export.
        towers: A CSV of names, latitudes and longitudes. Without one, the list that `out` already has is kept.
        conf: The lowest score that is reported.
        strings: The model's classes for whole strings, if their names do not say.
        defects: Its classes for defects, likewise.
        tile: Search every part of each frame at full size, for very distant strings.
        radius: How many metres a photo may be from its tower. It is 100, or the radius of a list that is kept.
        encoding: The tower list's, such as `cp1252` or `gbk`, if it is not Unicode.
        rate: How many frames of each second of video are inspected.
        srt_order: `lat,lon` or `lon,lat`, for SRT files that do not say.
        annotate: Also write each video with its boxes drawn in.
        device: As for `yolo`, such as `cpu` or `0`.
        ray: The address of a Ray cluster to run on, or `local`.
        progress: Show progress and the time left.

    Returns:
        The findings, each tower's status, and all that was not inspected.

    Raises:
        InputError: If an argument is wrong, or if no file could be inspected.
    """
    stay_offline()
    srt_order = _check_arguments(conf, RADIUS if radius is None else radius, rate, srt_order)
    root, items = list_flight(Path(flight))
    tower_list, notes = read_towers(Path(towers), encoding) if towers else ([], [])
    _check_not_swapped(Towers(tower_list, radius or RADIUS), items, towers)
    options = Options(user_or_shipped(model).absolute(), conf, tuple(strings), tuple(defects), tile, rate, device)
    worker = Worker(options, 1 if ray else min(cores(), MOST_THREADS))
    finder, network = worker.finder, worker.network
    release = version("insulator-yolo"), FORMAT
    method = release, model_digest(options.model), finder.string_ids, finder.defect_ids, finder.tile
    keys = {item.name: short_hash(method, item.name, item.stamp, item.is_video and rate) for item in items}

    with cluster.connected(ray) if ray else nullcontext(), open_store(Path(out), create=True) as store:
        stored = store.settings()
        settings = dict(
            id=stored.get("id", uuid.uuid4().hex),
            date=f"{datetime.now():%Y-%m-%d %H:%M}",
            flight=_relative(root, store.folder),
            title=Path(flight).resolve().name,
            model=Path(model).name,
            runtime=network.runtime,
            precision=network.precision,
            classes={i: network.names[i] for i in sorted(finder.string_ids + finder.defect_ids)},
            conf=conf,
            srt_order=srt_order,
            run_notes=[network.fallback] if network.fallback else [],
        )
        store.start(settings | _tower_settings(stored, tower_list, notes, radius), keys)
        finished = store.finished(conf)
        left = [item for item in items if keys[item.name] not in finished]
        with Progress(console=Console(stderr=True), disable=not progress or not left) as bar:
            title = f"{len(left)} of {len(items)} files, on {'Ray' if ray else network.runtime}"
            advance = partial(bar.advance, bar.add_task(title, total=sum(item.stamp[0] for item in left)))
            results = (
                cluster.cluster_results(options, root, left, advance) if ray and left else worker.results(left, advance)
            )
            for result in results:
                store.add(keys[result.name], conf, result)
        inspection = write_outputs(store)
        if annotate:
            _annotate_videos(store, root, inspection, conf)
    if not (inspection.photos or inspection.videos):
        reasons = [f"{name}: {reason}" for name, reason in inspection.skipped[:5]] or ["all are thermal frames"]
        raise InputError(f"{flight}: no file could be inspected:\n  " + "\n  ".join(reasons))
    return inspection


def _tower_settings(stored: dict, towers: list[Tower], notes: list[str], radius: float | None) -> dict:
    """The settings that a run changes. Towers that a new list lacks are kept for the findings of earlier flights."""
    if stored and not towers:
        return dict(radius=radius or stored["radius"])
    rows = stored.get("former_towers", []) + stored.get("towers", [])
    former = {tower.name: tower for tower in map(Tower._make, rows)}
    for tower in towers:
        if former.get(tower.name) == tower:
            del former[tower.name]
    return dict(towers=towers, former_towers=list(former.values()), notes=notes, radius=radius or RADIUS)


def _check_arguments(conf: float, radius: float, rate: float, srt_order: str | None) -> str | None:
    for name, value, low, high in (("conf", conf, 0.001, 1), ("radius", radius, 1, 5000), ("rate", rate, 0.5, 60)):
        if not low <= value <= high:
            raise InputError(f"--{name} must be from {low} to {high}, not {value}")
    order = srt_order and srt_order.lower().replace(" ", "")
    if order not in (None, "lat,lon", "lon,lat"):
        raise InputError(f"--srt-order must be lat,lon or lon,lat, not {srt_order}")
    return order


def _check_not_swapped(towers: Towers, items: list[Item], file: object) -> None:
    """From a sample of the flight, so that the mistake shows before hours of work."""
    places = []
    for item in items[:: len(items) // 50 + 1] if towers.all else ():
        if not item.is_video and item.stamp[0]:
            places.append(photo_shot(read_tags(item.path)).place)
        elif not places and not (telemetry := read_srt(item.srt)).unordered:
            places += [place for *_, place in telemetry.cues[::30]]
    if not towers.near_any(places) and towers.near_any(map(swapped, places)):
        raise InputError(
            f"{file}: latitude and longitude are swapped. The towers match the flight only the other way round"
        )


def _relative(flight: Path, out: Path) -> str:
    """So that the two folders can move together."""
    try:
        return Path(os.path.relpath(flight, out.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return flight.as_posix()


def _annotate_videos(store: Store, root: Path, inspection: Inspection, conf: float) -> None:
    from insulator_yolo.inspection.video.annotate import annotate

    shown = {row["id"] for row in inspection.findings if row["review"] != REJECTED}
    for result in store.results(conf):
        if result.content and result.shots[0].second is not None:
            labels = {f.box.track: f"{f.box.name} {f.box.score:.2f}" for f in result.findings if f.id in shown}
            file = (
                store.folder / VIDEOS / (result.name if result.name.lower().endswith(".mp4") else f"{result.name}.mp4")
            )
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as part:
                annotate(root / result.name, result.shots, labels, part)
