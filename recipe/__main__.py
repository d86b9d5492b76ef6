"""The recipe's commands. recipe/README.md describes the data folder."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from recipe import scoring
from recipe.photos import Photos
from recipe.run import run_stages

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

Data = Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True, help="The folder of data sets.")]
Out = Annotated[Path, typer.Option(resolve_path=True, help="The folder for photos, sprites and weights.")]
DEFAULT_OUT = Path("runs/recipe")
RESULTS = Path(__file__).with_name("results.jsonl")


@app.command()
def train(
    data: Data,
    out: Out = DEFAULT_OUT,
    start: Annotated[Path, typer.Option(help="The weights that the first stage starts from.")] = Path("insulator-n.pt"),
    workers: Annotated[int, typer.Option(min=1, help="How many cores to use.")] = 2,
) -> None:
    """Render and train. Run it again to go on where it stopped."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("recipe").setLevel(logging.INFO)
    print(run_stages(data, out, start, workers))


@app.command()
def score(
    data: Data,
    weights: Annotated[Path, typer.Argument(help="A checkpoint.")],
    name: Annotated[str, typer.Option(help="The run's name in the results.")],
    note: Annotated[str, typer.Option(help="What the run changed.")] = "",
    out: Out = DEFAULT_OUT,
    results: Annotated[Path, typer.Option(help="The file that gets the row.")] = RESULTS,
) -> None:
    """Measure a checkpoint, and add a row to the results."""
    photos = Photos(data, out / "photos")
    photos.prepare()
    figures = scoring.score(weights, photos, out / "inspections" / name)
    row = json.dumps({"run": name, "note": note, **figures})
    with results.open("a") as stream:
        print(row, file=stream)
    print(row)


app()
