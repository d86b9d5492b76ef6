"""The `insulator-yolo` command. It parses arguments and calls the library, importing it late to start fast."""

import sys

import typer

from insulator_yolo.cli import datasets, inspection, learning, models, study
from insulator_yolo.runtime.offline import stay_offline

app = typer.Typer(
    help="Find broken and flashed-over insulators. Train, predict and export with the stock `yolo` command.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(inspection.inspect)
app.command()(inspection.review)
app.command()(learning.learn)
app.command()(datasets.prepare)
app.command()(datasets.audit)
app.command()(models.ensemble)
app.command()(models.evaluate)
app.command()(models.heatmap)
app.command(context_settings=study.CONTEXT_SETTINGS)(study.study)


@app.callback()
def _set_up() -> None:
    stay_offline()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for names that it cannot encode
