"""The review desk: what its gallery shows of labelled defects, how fast a large page is, and what the strips cost.

Usage: python benchmarks/review.py PHOTOS [--labels FOLDER] [--model M.pt] [--parts gallery page sizes strips]

`gallery` needs the YOLO labels of the photos' missing discs. `page` repeats the photos' results until there are 20,000
strings and 5,000 findings. `sizes` times the server and the handover files for 500 such photos and for 5,000. `strips`
should get at least 30 photos of 20 megapixels, as from make_flight.py.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil
from machine import describe
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from insulator_yolo import inspect, review
from insulator_yolo.inspection import gallery as strip_cutting
from insulator_yolo.inspection.decisions.reviewed import ShownString
from insulator_yolo.inspection.records import Action, Result
from insulator_yolo.inspection.report.work_orders import handover_writers
from insulator_yolo.inspection.store import PICTURES, REPORT, open_store
from insulator_yolo.inspection.summary import Summary

LAPTOP = {"width": 1366, "height": 768}
MIN_DISC = 20  # pixels on the screen
PHOTO_COUNT, STRINGS_EACH, PHOTOS_PER_TOWER = 5000, 4, 20
PHOTOS_PER_DEFECT = 10
ROUNDS = 5
KEY_PRESSES = 15
PATIENCE_MS = 300_000

TILE_HEIGHT = "document.querySelector('.tile .picture').getBoundingClientRect().height"
PICTURES_SHOWN = """async () => {
  while (document.querySelector("section:not([hidden]) image[data-loading]")) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}"""
# From each key's event to the end of the next frame.
TIME_KEYS = """
window.answers = [];
addEventListener("keydown", ({ timeStamp }) => {
  requestAnimationFrame(() => setTimeout(() => answers.push(performance.now() - timeStamp)));
});
localStorage.setItem("insulator-yolo reviewer", '"benchmark"');
"""


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=LAPTOP)


def gallery(args: argparse.Namespace, scratch: Path) -> None:
    """A label is shown if its centre is in a strip. Its disc is as wide as the string's box along its axis.

    Where the model gives no axis, the side of a square with the label's area stands in for that.
    """
    inspect(args.photos, scratch, args.model)
    with open_store(scratch, create=False) as store:
        views = Summary(store).views
    with browser_page() as page:
        page.goto(f"{(scratch / REPORT).as_uri()}#tab=gallery")
        tile_height = page.evaluate(TILE_HEIGHT)

    def disc_on_screen(string: ShownString, label_sides: np.ndarray) -> float:
        stored_length = Image.open(scratch / PICTURES / f"{string.picture}.jpg").width
        axis = string.strip.box.turned
        disc = axis.thickness if axis else np.sqrt(label_sides.prod())
        return disc * min(stored_length, tile_height) / string.strip.region.length

    counts: Counter[str] = Counter()
    for view in views:
        text = (args.labels / Path(view.file).name).with_suffix(".txt").read_text()
        for label in np.array(text.split(), float).reshape(-1, 5):
            centre, sides = label[1:3] * view.size, label[3:] * view.size
            discs = [disc_on_screen(string, sides) for string in view.gallery if shows(string, centre)]
            counts.update(labels=1, shown=int(bool(discs)), large=int(max(discs, default=0) >= MIN_DISC))
            if max(discs, default=0) < MIN_DISC:
                print(f"  {view.file} at {centre.round()}: {f'{max(discs):.0f} px' if discs else 'in no strip'}")
    strip_counts = [len(view.gallery) for view in views]
    print(f"Of {counts['labels']} labels, {counts['shown']} lie in a strip,", end=" ")
    print(f"and {counts['large']} in one whose discs are {MIN_DISC} px across on a laptop.", end=" ")
    print(f"Strips a photo: {np.mean(strip_counts):.1f} on average, {max(strip_counts)} at most")


def shows(string: ShownString, point: np.ndarray) -> bool:
    region = string.strip.region
    along, across = region.from_picture(point)
    return 0 <= along <= region.length and 0 <= across <= region.thickness


def page_speed(args: argparse.Namespace, scratch: Path) -> None:
    folder = enlarged(args, scratch, PHOTO_COUNT)
    review(folder, [])
    time_page((folder / REPORT).as_uri(), "From the folder")
    with serving(folder) as (address, _):
        time_page(address, "Served")


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [Path(sys.executable).with_name("insulator-yolo"), "review", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if line.startswith("Review at")).split()[-1]
            yield address, psutil.Process(server.pid)
        finally:
            server.kill()


def sizes(args: argparse.Namespace, scratch: Path) -> None:
    """In CPU seconds, but for the wait for a decision, which is measured while the outputs are being written."""
    for photo_count in (PHOTO_COUNT // 10, PHOTO_COUNT):
        folder = enlarged(args, scratch, photo_count)
        print(f"{photo_count} photos:")
        for title in ("the first time", "again"):
            start = time.process_time()
            inspection = review(folder, [])
            print(f"  All outputs, {title}: {time.process_time() - start:.1f} s")
        with open_store(folder, create=False) as store:
            for name, write in handover_writers(store, Summary(store)).items():
                start = time.process_time()
                write(folder / name)
                seconds, megabytes = time.process_time() - start, (folder / name).stat().st_size / 1e6
                print(f"  {name}, {inspection.open_defects} defects: {seconds:.2f} s, {megabytes:.1f} MB")

        with serving(folder) as (address, server):
            print(f"  The server starts in {sum(server.cpu_times()[:2]):.1f} s")
            waits, memory = [], []
            for row in inspection.findings[: 2 * KEY_PRESSES]:
                waits.append(1000 * decision_wait(address, row["id"]))
                memory.append(server.memory_info().rss / 1e6)
                time.sleep(0.5)
        print(f"  A decision is saved in {spread(waits)}")
        print(f"  The server takes {max(memory):.0f} MB")


def decision_wait(address: str, finding: str) -> float:
    action = Action(f"timed-{finding}", finding, "note", "timed", "benchmark", "2027-01-02T00:00:00.000Z")
    body = json.dumps({"format": 2, "actions": [action._asdict()]}).encode()
    start = time.perf_counter()
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}actions", body).close()
    return time.perf_counter() - start


def enlarged(args: argparse.Namespace, scratch: Path, photo_count: int) -> Path:
    """An inspection in which each photo has four strings, of which two are checked, and one finding.

    One finding in ten is confirmed. Their boxes differ, so that no picture of a defect can be used twice.
    """
    inspect(args.photos, scratch / "real", args.model, conf=0.05)
    with open_store(scratch / "real", create=False) as store:
        settings = store.settings()
        sample = next(each for each in store.results() if each.findings and len(each.strips) >= STRINGS_EACH)
        finding, strips = sample.findings[0], sample.strips[:STRINGS_EACH]
        jpegs = [store.picture(name).jpeg for name in (finding.view, finding.id, *(strip.id for strip in strips))]

    folder = scratch / str(photo_count)
    towers = [(f"T{i}", 40 + i * 0.003, 9) for i in range(photo_count // PHOTOS_PER_TOWER)]
    with open_store(folder, create=True) as store:
        store._query("PRAGMA synchronous = OFF")
        store.start(settings | {"towers": towers}, {f"{i}.JPG": str(i) for i in range(photo_count)})
        for i in range(photo_count):
            result: Result = replace(sample, name=f"{i}.JPG", content=str(i))
            _, latitude, longitude = towers[i // PHOTOS_PER_TOWER]
            place = sample.shots[0].place._replace(latitude=latitude, longitude=longitude, source="camera")
            result.shots = [sample.shots[0]._replace(place=place, strings=[strip.box for strip in strips])]
            shift = np.divmod(i, 200)
            corners = ([100, 100, 200, 200] + np.tile(shift, 2) * 8).tolist()
            result.findings = [result.finding(None, finding.box._replace(corners=corners))]
            result.strips = [result.strip(None, strip.box, strip.hints) for strip in strips]
            names = [result.view(None), *(item.id for item in result.findings + result.strips)]
            result.pictures = dict(zip(names, jpegs))
            store.add(str(i), result)
            when = "2027-01-01T00:00:00.000Z"
            store.add_actions(Action(each.id, each.id, "checked", True, "earlier", when) for each in result.strips[::2])
            if i % PHOTOS_PER_DEFECT == 0:
                store.add_actions(
                    Action(each.id, each.id, "verdict", "confirmed", "earlier", when) for each in result.findings
                )
    return folder


def time_page(address: str, title: str) -> None:
    """By the clock, and in CPU time of the page's main thread, which other programs hardly change."""
    with browser_page() as page:
        page.set_default_timeout(PATIENCE_MS)
        page.on("dialog", lambda dialog: dialog.accept())
        page.add_init_script(f"if (location.protocol !== 'about:') {{{TIME_KEYS}}}")
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")

        def thread_time() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        def settle() -> None:
            page.evaluate(PICTURES_SHOWN)
            page.wait_for_timeout(500)

        for tab, keys in (("overview", ""), ("findings", "cjru"), ("gallery", " ju"), ("defects", "jjk")):
            page.goto(f"{address}#tab={tab}")
            settle()
            start = time.perf_counter()
            page.reload()
            wall, cpu = time.perf_counter() - start, thread_time()  # which starts again with each page
            print(f"{title}, {tab}: opens in {wall:.2f} s, with {cpu:.2f} s of CPU", flush=True)
            settle()
            costs = []
            for key in islice(cycle(keys), KEY_PRESSES):
                cpu_start = thread_time()
                page.keyboard.press(key)
                settle()
                costs.append(1000 * (thread_time() - cpu_start))
            if costs:
                print(f"  A key is answered in {spread(page.evaluate('answers'))}.", end=" ")
                print(f"With its new pictures it takes {spread(costs)} of CPU", flush=True)


def spread(milliseconds: list[float]) -> str:
    return f"{statistics.median(milliseconds):.0f} ms ({max(milliseconds):.0f} at most)"


def strips(args: argparse.Namespace, scratch: Path) -> None:
    """Whole runs with and without the strips and the reduced photos, in turn. The model's loading counts in neither."""
    first_photo = next(file for file in sorted(args.photos.rglob("*")) if file.suffix.lower() == ".jpg")

    def seconds(photos: Path) -> np.ndarray:
        shutil.rmtree(scratch / "out", ignore_errors=True)
        start = np.array([time.perf_counter(), time.process_time()])
        inspect(photos, scratch / "out", args.model)
        return [time.perf_counter(), time.process_time()] - start

    seconds(first_photo)  # which fills the caches
    start_up = seconds(first_photo)
    times: dict[str, list] = {"with": [], "without": []}
    for _ in range(args.rounds):
        times["with"].append(seconds(args.photos) - start_up)
        with patch.multiple(strip_cutting, choose_strips=lambda *_: [], overview=lambda _: b""):
            times["without"].append(seconds(args.photos) - start_up)
    with_strips, without = (np.median(each, axis=0) for each in times.values())
    for name, slower, faster in zip(("Wall", "CPU"), with_strips, without):
        print(f"{name} time: {slower:.1f} s with strips, {faster:.1f} s without, {slower / faster - 1:+.1%}")


if __name__ == "__main__":
    parts = dict(gallery=gallery, page=page_speed, sizes=sizes, strips=strips)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--labels", type=Path, help="by default, the folder `labels` beside the photos'")
    parser.add_argument("--model", default="insulator-n.pt")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    args = parser.parse_args()
    args.labels = args.labels or args.photos.with_name("labels")
    print(describe())
    for part in args.parts:
        with TemporaryDirectory() as scratch:
            parts[part](args, Path(scratch))
