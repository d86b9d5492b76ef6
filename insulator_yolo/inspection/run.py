"""`inspect`, from a flight to its folder of outputs."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import short_hash
from insulator_yolo.files.shipped import user_or_shipped
from insulator_yolo.inspection import cluster
from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.flight import FlightFile, list_flight
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.inputs.tower_list import Tower, read_towers
from insulator_yolo.inspection.previous import carry_forward, inherited_settings, read_previous
from insulator_yolo.inspection.records import REJECTED, THERMAL, Place, Shot
from insulator_yolo.inspection.report.outputs import Inspection, write_outputs
from insulator_yolo.inspection.report.work_orders import severity_settings
from insulator_yolo.inspection.schema import FORMAT
from insulator_yolo.inspection.store import Store, open_store
from insulator_yolo.inspection.structures.estimate import Structures
from insulator_yolo.inspection.towers import Towers
from insulator_yolo.inspection.video.srt import read_srt
from insulator_yolo.inspection.worker import Advance, Options, Worker
from insulator_yolo.runtime.backends.choice import model_digest
from insulator_yolo.runtime.cores import cores
from insulator_yolo.runtime.offline import stay_offline

MAX_THREADS = 16  # each holds a decoded photo
DEFAULT_RADIUS = 100  # metres
MAX_REASONS_SHOWN = 5

# The sample of a flight by which a tower list is checked.
SAMPLED_FILES = 50
SAMPLED_CUE_STEP = 30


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
    imgsz: int | None = None,
    radius: float | None = None,
    encoding: str | None = None,
    crs: str | None = None,
    tower_column: str | None = None,
    layer: str | None = None,
    previous: str | Path | None = None,
    severities: str | Sequence[str] | None = None,
    rate: float = 2,
    srt_order: str | None = None,
    annotate: bool = False,
    device: str | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Inspection:
    """Find the defects in a flight, and write the report and the other outputs. A second call does only what is left.

    Args:
        flight: A folder of photos and videos at any depth, or one file. It is never changed.
        out: The inspection's folder, which may lie inside the flight.
        model: A checkpoint, ensemble or export.
        towers: A table or GIS file of towers. Without one, the list that `out` already has is kept. If there is none,
            structures are estimated from the photos.
        conf: The lowest score that is reported.
        strings: The model's classes for whole strings, if their names do not say.
        defects: Its classes for defects, likewise.
        tile: Search every part of each frame at full size, for very distant strings.
        imgsz: The size for which the views are scaled, if not the one that the model was trained at.
        radius: How many metres a photo may be from its tower. It is 100, or the radius of a list that is kept.
        encoding: The tower list's, such as `cp1252` or `gbk`, if it is not Unicode.
        crs: Its coordinate system, such as `EPSG:32633`, if the file does not say.
        tower_column: Its column of names, if that is in doubt.
        layer: Its sheet, layer or KML folder, if it has several.
        previous: An earlier inspection's folder, whose open defects are carried into this one.
        severities: The utility's own, the most urgent first. `out` keeps them.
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
    _check_range("conf", conf, 0.001, 1)
    if radius is not None:
        _check_range("radius", radius, 1, 5000)
    if imgsz is not None:
        _check_range("imgsz", imgsz, 64, 4096)
    _check_range("rate", rate, 0.5, 60)
    srt_order = _checked_srt_order(srt_order)
    own_severities = severity_settings(severities)
    earlier = read_previous(Path(previous), Path(out)) if previous else None

    root, files = list_flight(Path(flight))
    tower_list: list[Tower] = []
    tower_notes: list[str] = []
    if towers:
        tower_list, tower_notes = read_towers(Path(towers), encoding, crs=crs, tower_column=tower_column, layer=layer)
        _check_not_swapped(Path(towers), Towers(tower_list, radius or DEFAULT_RADIUS), files)

    options = Options(
        model=user_or_shipped(model).absolute(),
        conf=conf,
        strings=tuple(strings),
        defects=tuple(defects),
        tile=tile,
        imgsz=imgsz,
        rate=rate,
        device=device,
    )
    worker = Worker(options, threads=1 if ray else min(cores(), MAX_THREADS))
    keys = _result_keys(worker, files)

    connection = cluster.connected(ray) if ray else nullcontext()
    with connection, open_store(Path(out), create=True) as store:
        stored = store.settings()
        inherited = inherited_settings(earlier, stored) if earlier else {}
        settings = dict(
            id=stored.get("id", uuid.uuid4().hex),
            run=uuid.uuid4().hex,
            date=f"{datetime.now():%Y-%m-%d %H:%M}",
            flight=store.way_to(root),
            title=Path(flight).resolve().name,
            model=Path(model).name,
            conf=conf,
            srt_order=srt_order,
        )
        settings |= _model_settings(worker)
        settings |= _tower_settings(stored | inherited, tower_list, tower_notes, radius)
        store.start(inherited | settings | own_severities, keys)

        finished = store.finished()
        left = [file for file in files if keys[file.name] not in finished]
        runtime = "Ray" if ray else worker.network.runtime
        title = f"{len(left)} of {len(files)} files, on {runtime}"
        with _progress_bar(title, left, shown=progress) as advance:
            if ray and left:
                results = cluster.cluster_results(options, root, left, advance)
            else:
                results = worker.results(left, advance)
            for result in results:
                store.add(keys[result.name], result)

        if not store.settings()["towers"]:
            _estimate_structures(store)
        if previous:
            carry_forward(Path(previous), store)
        inspection = write_outputs(store)
        if annotate:
            from insulator_yolo.inspection.video.annotate import annotate_videos

            shown = {row["id"] for row in inspection.findings if row["review"] != REJECTED}
            annotate_videos(store, root, shown)
    _check_any_inspected(flight, inspection)
    return inspection


def _check_range(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"--{option} must be from {low} to {high}, not {value}")


def _checked_srt_order(srt_order: str | None) -> str | None:
    """The order in lower case and without spaces."""
    if srt_order is None:
        return None
    order = srt_order.lower().replace(" ", "")
    if order not in ("lat,lon", "lon,lat"):
        raise InputError(f"--srt-order must be lat,lon or lon,lat, not {srt_order}")
    return order


def _check_not_swapped(tower_file: Path, towers: Towers, files: list[FlightFile]) -> None:
    """Compare the towers with a sample of the flight, so that the mistake shows before hours of work."""
    places = _sample_places(files)
    if not towers.near_any(places) and towers.near_any(map(Place.swapped, places)):
        raise InputError(
            f"{tower_file}: latitude and longitude are swapped. The towers match the flight only the other way round"
        )


def _sample_places(files: list[FlightFile]) -> list[Place]:
    """Where some of the photos were taken. A video's positions serve only while there are no others."""
    places = []
    step = len(files) // SAMPLED_FILES + 1
    for file in files[::step]:
        if not file.is_video and file.size:
            places.append(photo_shot(read_tags(file.path)).place)
        elif not places:
            telemetry = read_srt(file.srt)
            if not telemetry.unordered:
                places = [cue.place for cue in telemetry.cues[::SAMPLED_CUE_STEP]]
    return places


def _check_any_inspected(flight: str | Path, inspection: Inspection) -> None:
    if inspection.photos or inspection.videos:
        return
    reasons = [f"{name}: {reason}" for name, reason in inspection.skipped[:MAX_REASONS_SHOWN]]
    lines = "\n  ".join(reasons or ["all are thermal frames"])
    raise InputError(f"{flight}: no file could be inspected:\n  {lines}")


def _result_keys(worker: Worker, files: list[FlightFile]) -> dict[str, str]:
    """For each file's name, a hash of all that its result depends on, but `conf`."""
    finder = worker.finder
    release = (version("insulator-yolo"), FORMAT)
    search = (finder.string_ids, finder.defect_ids, finder.tile, worker.options.imgsz)
    method = (release, model_digest(worker.options.model), search)
    keys = {}
    for file in files:
        rate = worker.options.rate if file.is_video else False
        keys[file.name] = short_hash(method, file.name, file.stamp, rate)
    return keys


def _model_settings(worker: Worker) -> dict:
    """The settings that say how the model runs, and which of its classes are reported."""
    network = worker.network
    class_ids = sorted(worker.finder.string_ids + worker.finder.defect_ids)
    return dict(
        runtime=network.runtime,
        precision=network.precision,
        classes={i: network.names[i] for i in class_ids},
        string_classes=[network.names[i] for i in worker.finder.string_ids],
        run_notes=[network.fallback] if network.fallback else [],
    )


def _tower_settings(stored: dict, towers: list[Tower], notes: list[str], radius: float | None) -> dict:
    """The settings that a run changes. Towers that a new list lacks are kept for the findings of earlier flights."""
    if "towers" in stored and not towers:
        return dict(radius=radius or stored["radius"])
    stored_rows = stored.get("former_towers", []) + stored.get("towers", [])
    former = {tower.name: tower for tower in map(Tower._make, stored_rows)}
    for tower in towers:
        if former.get(tower.name) == tower:
            del former[tower.name]
    return dict(
        towers=towers,
        former_towers=list(former.values()),
        notes=notes,
        radius=radius or DEFAULT_RADIUS,
    )


def _estimate_structures(store: Store) -> None:
    """Group the flight into structures. They are stored, so that their names hold in later runs."""
    settings = store.settings()
    known = Structures.from_json(settings.get("structures", []))
    structures = known.updated(_placed_shots(store, settings["conf"], settings["srt_order"]), settings["radius"])
    store.change_settings({"structures": structures.to_json()})


def _placed_shots(store: Store, conf: float, srt_order: str | None) -> Iterator[tuple[str, Shot]]:
    """Each shot with its file's name. With no towers, only the user can say which way round a position is."""
    for result in store.results():
        if result.status == THERMAL or (result.unordered and not srt_order):
            continue
        result.drop_below(conf)
        is_swapped = result.unordered and srt_order == "lon,lat"
        for shot in result.shots:
            yield result.name, shot._replace(place=shot.place.swapped()) if is_swapped else shot


@contextmanager
def _progress_bar(title: str, files: list[FlightFile], shown: bool) -> Iterator[Advance]:
    """A bar over the files' bytes, on standard error."""
    total_bytes = sum(file.size for file in files)
    with Progress(console=Console(stderr=True), disable=not (shown and files)) as bar:
        task = bar.add_task(title, total=total_bytes)
        yield partial(bar.advance, task)
