"""Writing a YOLO dataset, whole or not at all."""

import json
import random
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from insulator_yolo.datasets.names import fold
from insulator_yolo.datasets.provenance import RECORD
from insulator_yolo.datasets.records import SPLITS, Picture
from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Tile, draw_sheet
from insulator_yolo.files.pictures import JPEG_ALIASES

SAMPLES = 16


def _contents(folder: Path) -> dict[str, list[int]]:
    """The size and time of each file, but for the record and the caches that Ultralytics and desktops add."""
    files = (file for file in folder.rglob("*") if not file.is_dir() and file.suffix != ".cache")
    stats = {file.relative_to(folder).as_posix(): file.lstat() for file in files if file.name != ".DS_Store"}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in sorted(stats.items()) if name != RECORD}


def _require_replaceable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a new or empty folder")
    try:
        written = dict(json.loads((out / RECORD).read_bytes())["files"])
        others = []
    except OSError, ValueError, KeyError, TypeError:
        written, others = {}, [file.name for file in out.glob("*")]
    if others := others or [name for name, stat in _contents(out).items() if written.get(name) != stat]:
        raise InputError(f"{out} holds files that prepare did not write, such as {others[0]}. Give --out a new folder")


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """A hidden folder beside `out`. Its subfolder `dataset` becomes `out` if the block completes.

    `out` may be missing, empty, or an earlier output in which nothing was added or edited.
    """
    _require_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{out.name}.partial-", dir=out.parent) as name:
        yield Path(name)
        _require_replaceable(out)
        if out == Path.cwd():  # renaming it would strand the user's shell
            for file in sorted(out.iterdir(), key=lambda file: file.name != "data.yaml"):
                shutil.move(file, Path(name, f"old-{file.name}"))
            for file in sorted(Path(name, "dataset").iterdir(), key=lambda file: file.name == "data.yaml"):
                shutil.move(file, out / file.name)
            return
        if out.exists():
            out.rename(Path(name, "old"))
        Path(name, "dataset").rename(out)


def write_dataset(pictures: list[Picture], classes: list[str], folder: Path, record: dict) -> None:
    """Write copies of the pictures, their labels, a sheet of samples, `data.yaml` and a record of the run."""
    ids, origins = {name: i for i, name in enumerate(classes)}, {}
    splits = [split for split in SPLITS if any(picture.split == split for picture in pictures)]
    for kind in ("images", "labels"):
        for split in splits:
            (folder / kind / split).mkdir(parents=True)
    for picture, stem in zip(pictures, _unique_stems(pictures)):
        suffix = picture.path.suffix.lower()
        copy = f"images/{picture.split}/{stem}{'.jpg' if suffix in JPEG_ALIASES else suffix}"
        shutil.copyfile(picture.path, folder / copy)  # not a link, through which a later edit would reach the source
        origins[copy] = picture.name.as_posix()
        rows = (
            f"{ids[name]} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
            for name, (x1, y1, x2, y2) in picture.boxes
        )
        (folder / f"labels/{picture.split}/{stem}.txt").write_text("".join(rows))
    draw_sheet(_samples(pictures, ids), folder / "samples.jpg")
    paths = {split: f"images/{split}" for split in splits}
    content = yaml.safe_dump({**paths, "names": dict(enumerate(classes))}, allow_unicode=True, sort_keys=False)
    (folder / "data.yaml").write_text(content, encoding="utf-8")
    unchecked: dict[str | None, list[str]] = {split: [] for split in splits}
    for picture in pictures:
        unchecked[picture.split] = sorted({*unchecked[picture.split], *picture.unchecked})
    record = {"format": 1, **record, "unchecked": unchecked, "origins": origins, "files": _contents(folder)}
    (folder / RECORD).write_text(json.dumps(record, indent=1))


def _unique_stems(pictures: list[Picture]) -> Iterator[str]:
    """Each picture's own stem, with its folder in front where stems repeat, and then a number if they still do."""
    repeats, taken = Counter(fold(picture.name.stem) for picture in pictures), set()
    tries: Counter = Counter()
    for picture in pictures:
        stem = base = picture.name.stem
        if repeats[fold(stem)] > 1:
            stem = base = "_".join(picture.name.with_suffix("").parts[-3:])
        while fold(stem) in taken:
            tries[base] += 1
            stem = f"{base}_{tries[base] + 1}"
        taken.add(fold(stem))
        yield stem


def _samples(pictures: list[Picture], ids: dict[str, int]) -> list[Tile]:
    """Pictures of each class in turn, so that rare classes show too."""
    shuffled = random.Random(0).sample(pictures, len(pictures))
    queues = [[p for p in shuffled if any(box.name == name for box in p.boxes)][:SAMPLES] for name in ids]
    chosen = dict.fromkeys(queue[i] for i in range(SAMPLES) for queue in queues if i < len(queue))
    return [
        Tile(p.path, f"{p.split}: {p.name.name}", [(box.corners, box.name, ids[box.name]) for box in p.boxes])
        for p in list(chosen)[:SAMPLES]
    ]
