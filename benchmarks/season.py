"""How `inspect` grows: memory over many photos, a cluster's speed, and the outputs of a very large inspection.

Usage: python benchmarks/season.py FLIGHT [--model M.pt] [--parts memory cluster outputs] [--photos N]

FLIGHT is from make_flight.py. Larger flights are links to its photos, and the largest repeats their stored results.
"""

import argparse
import json
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from machine import describe, run_command

from insulator_yolo import inspect
from insulator_yolo.inspection.cluster import private_head
from insulator_yolo.inspection.store import Store, open_store


def linked(flight: Path, folder: Path, count: int) -> Path:
    photos = sorted((flight / "photos").resolve().rglob("*.JPG"))
    folder.mkdir()
    for i in range(count):
        (folder / f"{i:06}.JPG").symlink_to(photos[i % len(photos)])
    return folder


def memory(flight: Path, model: str, scratch: Path, photos: int) -> None:
    for count in (photos // 10, photos):
        command = ["inspect", linked(flight, scratch / str(count), count), "--out", scratch / f"out{count}"]
        print(
            "{} photos: {:.0f} s, {:.0f} MB".format(count, *run_command("insulator-yolo", *command, "--model", model))
        )


def cluster(flight: Path, model: str, scratch: Path, _: int) -> None:
    """Steady speed leaves out the first and last eighth of the photos."""

    def run(name: str, **options: object) -> list[dict]:
        times, add, start = [], Store.add, time.perf_counter()
        with patch.object(Store, "add", lambda *arguments: (add(*arguments), times.append(time.perf_counter()))):
            findings = inspect(flight / "photos", scratch / name, model, **options).findings
        edge = len(times) // 8
        print(f"{name}: {(len(times) - 2 * edge) / (times[-edge] - times[edge]):.2f} photos/s when steady,", end=" ")
        print(f"{time.perf_counter() - start:.0f} s in all")
        return findings

    plain = run("plain")
    cache = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))}
    with patch.dict(os.environ, private_head(scratch) | cache):
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, include_dashboard=False)
            print("The same findings:", run("two nodes", ray=nodes.address) == plain)
        finally:
            nodes.shutdown()


def outputs(flight: Path, model: str, scratch: Path, _: int) -> None:
    from playwright.sync_api import sync_playwright

    inspect(linked(flight, scratch / "few", 8), scratch / "real", model, flight / "towers.csv")
    with open_store(scratch / "real", create=False) as store:
        settings, results = store.settings(), list(store.results())
    (scratch / "none.json").write_text(json.dumps({"format": 1, "decisions": {}}))
    for count in (10_000, 100_000):
        towers = [(f"T{i}", 40 + i * 0.003, 9) for i in range(count // 20 + 1)]
        with open_store(folder := scratch / str(count), create=True) as store:
            store._query("PRAGMA synchronous = OFF")
            store.start(settings | {"towers": towers}, {f"{i}.JPG": str(i) for i in range(count)})
            for i in range(count):
                result = replace(results[i % len(results)], name=f"{i}.JPG", content=str(i))
                place = result.shots[0].place._replace(latitude=towers[i // 20][1] + i % 20 * 1e-5, longitude=9)
                result.shots = [result.shots[0]._replace(place=place)]
                result.findings = [result.finding(None, finding.box) for finding in result.findings]
                result.strips = [result.strip(None, strip.box, strip.hints) for strip in result.strips]
                names = [result.view(None), *(item.id for item in result.findings + result.strips)]
                result.pictures = dict.fromkeys(names, b"")
                store.add(str(i), result)
        seconds, peak = run_command("insulator-yolo", "review", folder, scratch / "none.json")
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            start = time.perf_counter()
            page.goto((folder / "report.html").as_uri(), timeout=0)
            shown, opening = page.locator("#counts button").first.text_content(), time.perf_counter() - start
        print(f"{count} photos: outputs in {seconds:.0f} s and {peak:.0f} MB. {shown}. It opens in {opening:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flight", type=Path)
    parser.add_argument("--model", default="insulator-n.pt")
    parser.add_argument("--parts", nargs="+", default=["memory", "cluster", "outputs"])
    parser.add_argument("--photos", type=int, default=2000)
    args = parser.parse_args()
    print(describe())
    for part in args.parts:
        with TemporaryDirectory() as scratch:
            dict(memory=memory, cluster=cluster, outputs=outputs)[part](
                args.flight, args.model, Path(scratch), args.photos
            )
