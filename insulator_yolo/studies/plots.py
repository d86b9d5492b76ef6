"""A study's plots."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from insulator_yolo.evaluation.bootstrap import Estimate
from insulator_yolo.studies.effects import Gain, Results, mean_rounds

WIDTH = 8  # inches
LINE_HEIGHT = 0.3
MAX_HEIGHT = 100
DPI = 150
LABEL_LETTERS = 60


@rc_context({"text.parse_math": False})  # a claim may have dollar signs
def draw_plots(results: Results, gains: Sequence[Gain], out: Path) -> None:
    """Write `map50.png`, `gains.png` and `cost.png`. One that would be empty is removed.

    Args:
        results: The finished runs.
        gains: The claims that they test.
        out: The study's folder.
    """
    figures = {"map50.png": _scores(results), "gains.png": _gains(gains), "cost.png": _costs(results)}
    for name, figure in figures.items():
        if figure:
            figure.savefig(out / name, dpi=DPI)
        else:
            (out / name).unlink(missing_ok=True)


def _scores(results: Results) -> Figure:
    estimates = [Estimate.of(mean_rounds(seeds, "map50")) for seeds in results.values()]
    figure, axes = _intervals(list(results), estimates)
    for line, seeds in enumerate(results.values()):
        axes.plot([result.map50 for result in seeds], [line] * len(seeds), "|", color="black")
    axes.set_xlabel("mAP50: the mean, its 95% interval over photos, and each seed")
    return figure


def _gains(gains: Sequence[Gain]) -> Figure | None:
    if not gains:
        return None
    figure, axes = _intervals([gain.claim for gain in gains], [gain.map50 for gain in gains])
    axes.axvline(0, color="grey", linewidth=1)
    label = "Gain in mAP50, with its 95% interval"
    from_papers = [(gain.paper, line) for line, gain in enumerate(gains) if gain.paper is not None]
    if from_papers:
        axes.plot(*zip(*from_papers), "C3x")
        label += ". A cross is the paper's"
    axes.set_xlabel(label)
    return figure


def _intervals(labels: list[str], estimates: list[Estimate]) -> tuple[Figure, Axes]:
    """A line for each estimate, from the top down."""
    height = min(1.2 + LINE_HEIGHT * len(labels), MAX_HEIGHT)
    figure = Figure((WIDTH, height), layout="constrained")
    axes = figure.subplots()
    for line, (value, interval) in enumerate(estimates):
        if interval:
            axes.plot(interval, [line, line], "C0")
        if value is not None:
            axes.plot(value, line, "C0o")
    axes.set_yticks(range(len(labels)), [label[:LABEL_LETTERS] for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    return figure, axes


def _costs(results: Results) -> Figure | None:
    """Accuracy against size and against time, with a colour for each dataset."""
    timed = {name: seeds for name, seeds in results.items() if any(result.cost for result in seeds)}
    if not timed:
        return None
    datasets = list(dict.fromkeys(seeds[0].recipe.data for seeds in timed.values()))
    figure = Figure((1.25 * WIDTH, WIDTH / 2), layout="constrained")
    by_size, by_time = figure.subplots(1, 2, sharey=True)
    for name, seeds in timed.items():
        costs = [result.cost for result in seeds if result.cost]
        map50 = fmean(result.map50 for result in seeds)
        millions = fmean(cost.parameters for cost in costs) / 1e6
        latency = fmean(cost.latency_ms for cost in costs)
        colour = f"C{datasets.index(seeds[0].recipe.data)}"
        for axes, x in ((by_size, millions), (by_time, latency)):
            axes.plot(x, map50, "o", color=colour)
            axes.annotate(name, (x, map50), (0, 5), textcoords="offset points", ha="center", fontsize="x-small")
            axes.margins(0.15)
    by_size.set(xlabel="Parameters (M)", ylabel="mAP50")
    by_time.set(xlabel="Latency (ms)")
    return figure
