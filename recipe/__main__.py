"""The recipe's commands. recipe/README.md describes the data folder."""

import json
import logging
import math
import time
from pathlib import Path
from typing import Annotated

import typer
from joblib import Parallel, delayed

from recipe.learning import checkpoints
from recipe.real import model_labels
from recipe.real.library import write_library
from recipe.real.sets import DataSets
from recipe.runs import RUNS
from recipe.workshop import Workshop

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

Data = Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True, help="The folder of data sets.")]
Names = Annotated[list[str], typer.Argument(help="Runs from recipe/runs.py.")]
Weights = Annotated[Path, typer.Argument(exists=True, help="A checkpoint.")]
Out = Annotated[Path, typer.Option(resolve_path=True, help="The folder for photos, sprites and weights.")]
DEFAULT_OUT = Path("runs/recipe")
RESULTS = Path(__file__).with_name("results.jsonl")


@app.command()
def prepare(data: Data, names: Names, out: Out = DEFAULT_OUT) -> None:
    """Gather the photos, render the sprites and download the backbones that runs need."""
    from recipe.strings.render import render_to

    workshop = Workshop(out)
    sets = DataSets(data, out / "photos")
    sets.prepare()
    if not (workshop.library / "index.json").exists():
        write_library(sets, workshop.library)
    for run in map(RUNS.__getitem__, names):
        workshop.sprite(0).parent.mkdir(exist_ok=True)
        lacking = [seed for seed in range(run.sprites) if not workshop.sprite(seed).exists()]
        Parallel(-1)(delayed(render_to)(workshop.sprite(seed), seed) for seed in lacking)
        if not workshop.imagenet(run).exists():
            workshop.imagenet(run).parent.mkdir(exist_ok=True)
            checkpoints.fetch_imagenet(run, workshop.imagenet(run))


@app.command()
def adopt(weights: Weights, name: str, out: Out = DEFAULT_OUT) -> None:
    """Make a checkpoint the run NAME, for other runs to start from."""
    checkpoints.adopt(weights, Workshop(out).weights(name))


@app.command()
def train(
    names: Names,
    out: Out = DEFAULT_OUT,
    at_once: Annotated[int, typer.Option(min=1, help="How many runs train side by side.")] = 1,
    workers: Annotated[int, typer.Option(min=0, help="How many processes compose sheets for each run.")] = 4,
    minutes: Annotated[float, typer.Option(help="Shorten the schedules to end within this time.")] = math.inf,
) -> None:
    """Train, on a GPU if there is one. Run it again to go on where it stopped."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("recipe").setLevel(logging.INFO)
    Workshop(out).train([RUNS[name] for name in names], at_once, workers, time.time() + 60 * minutes)


@app.command()
def release(names: Names, out: Out = DEFAULT_OUT) -> None:
    """Write each finished run as an ordinary checkpoint, NAME.pt."""
    for name in names:
        checkpoints.release(RUNS[name], Workshop(out).weights(name), out / f"{name}.pt")


@app.command()
def decoys(weights: Weights, out: Out = DEFAULT_OUT) -> None:
    """Note the healthy places in the training photos that a detector takes for defects."""
    model_labels.write_decoys(Workshop(out).library, weights)


@app.command()
def outlines(weights: Weights, out: Out = DEFAULT_OUT) -> None:
    """Note the axis of each labelled string in the training photos, as a string finder sees it."""
    model_labels.write_outlines(Workshop(out).library, weights)


@app.command()
def score(
    data: Data,
    weights: Weights,
    note: Annotated[str, typer.Option(help="What the run changed.")] = "",
    out: Out = DEFAULT_OUT,
    results: Annotated[Path, typer.Option(help="The file that gets the row.")] = RESULTS,
) -> None:
    """Measure a checkpoint, and add a row with its stem to the results."""
    from recipe import scoring

    figures = scoring.score(weights, DataSets(data, out / "photos"))
    row = json.dumps({"run": weights.stem, "note": note, **figures})
    with results.open("a") as stream:
        print(row, file=stream)
    print(row)


app()
