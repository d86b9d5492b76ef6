"""The study's tables and plot, from its results alone."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from study_plan import CLAIMS, ROWS, SEEDS, Claim

from insulator_yolo.cli.printing import number
from insulator_yolo.evaluation.bootstrap import Estimate


def seed_spread(results: dict) -> tuple[float, int]:
    """The pooled standard deviation of test mAP50 between seeds, and its degrees of freedom."""
    groups = [np.array([results[name]["map50"] for name in names if name in results]) for names in SEEDS.values()]
    freedom = sum(max(len(group) - 1, 0) for group in groups)
    squares = sum(group.var() * len(group) for group in groups if len(group))
    return (float(np.sqrt(squares / freedom)) if freedom else np.nan), freedom


def difference(claim: Claim, results: dict) -> Estimate | None:
    """Its interval covers the choice of test photos and, between separate trainings, the seed."""
    if not {*claim.better, *claim.worse} <= results.keys():
        return None
    better, worse = (np.mean([results[name]["rounds"] for name in names], 0) for names in claim[1:])
    rounds = better - worse  # rows of one dataset share their resamples, so this is paired
    if not results[claim.better[0]]["members"]:
        spread, freedom = seed_spread(results)
        if not freedom:
            return None
        error = spread * np.sqrt(1 / len(claim.better) + 1 / len(claim.worse))
        rounds[1:] += error * np.random.default_rng(0).standard_t(freedom, len(rounds) - 1)
    return Estimate.of(rounds)


def verdict(gain: Estimate) -> str:
    low, high = gain.interval
    return "Supported" if low > 0 else "Contradicted" if high < 0 else "Undecided"


def print_table(header: list[str], rows: list[list]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, cells))} |")
    print()


def row_cells(found: dict) -> list:
    scores = [number(found[key], found[f"{key}_interval"]) for key in ("map50", "map50_95")]
    classes = ", ".join(f"{ap:.2f}" for ap in found["ap50"].values())
    return [f"`{found['name']}`", *scores, classes, found["paper"] or "", round(found["seconds"] / 60) or ""]


def report(results: dict, plot: Path) -> None:
    gains = {claim.text: gain for claim in CLAIMS if (gain := difference(claim, results))}
    cells = [[text, number(*gain, "+.3f"), verdict(gain)] for text, gain in gains.items()]
    print_table(["Claim", "Gain in test mAP50", "At this schedule"], cells)
    done = [results[row.name] for row in ROWS if row.name in results]
    header = ["Row", "Test mAP50", "Test mAP50-95", "AP50 by class", "The paper's mAP50", "Minutes"]
    print_table(header, [row_cells(found) for found in done])
    print("Seeds: standard deviation {:.3f}, with {} degrees of freedom".format(*seed_spread(results)))
    for found in done:
        if "anomaly" in found:
            print(f"Anomaly score of {found['name']}: {found['anomaly']}")
    print("Not run:", ", ".join(f"`{row.name}`" for row in ROWS if row.name not in results))

    scores = {found["name"]: Estimate(found["map50"], found["map50_interval"]) for found in done}
    heights = [1 + len(scores), 1 + len(gains)]
    figure, panels = plt.subplots(2, figsize=(8, 1.2 + sum(heights) / 4), height_ratios=heights, layout="constrained")
    for axes, estimates, label in zip(panels, (scores, gains), ("Test mAP50", "Gain in test mAP50")):
        for name, (value, interval) in reversed(estimates.items()):
            axes.plot(interval, [name] * 2, "C0", [value], [name], "C0o")
        axes.set_xlabel(f"{label}, with its 95% interval")
    panels[1].axvline(0, color="grey", linewidth=1)
    figure.savefig(plot)
