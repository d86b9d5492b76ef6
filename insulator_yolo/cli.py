"""The `insulator-yolo` command. It parses arguments and calls the library, importing it late to start fast."""

import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from insulator_yolo.errors import InputError, missing
from insulator_yolo.offline import stay_offline

app = typer.Typer(
    help="Find broken and flashed-over insulators. Train, predict and export with the stock `yolo` command.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
DefectClasses = Annotated[list[str] | None, Option(metavar="CLASS", help="A class that is a defect. Repeatable.")]
Device = Annotated[str | None, Option(help="As for `yolo`, such as cpu or 0.")]
JsonFile = Annotated[Path | None, Option("--json", help="Write the whole result to this file.")]


@app.callback()
def _set_up() -> None:
    stay_offline()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for names that it cannot encode


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(2) from error
    except ModuleNotFoundError as error:
        print(f"Error: {missing(error.name)}", file=sys.stderr)
        raise typer.Exit(2) from error
    except typer.Exit:
        raise
    except Exception as error:  # Python's own exit code, 1, would say that the command ran and found something amiss
        traceback.print_exc()
        raise typer.Exit(2) from error


def _write_json(content: dict, file: Path | None) -> None:
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content, indent=1, allow_nan=False))


@app.command()
@_plain_errors()
def inspect(
    flight: Annotated[Path, Argument(help="A folder of photos and videos, or one file.")],
    out: Annotated[Path, Option(help="The folder for the report. Give it again to resume.")],
    model: Annotated[Path, Option(help="A checkpoint, ensemble or export.")] = Path("insulator-n.pt"),
    towers: Annotated[Path | None, Option(help="A CSV of tower, latitude and longitude. Later runs keep it.")] = None,
    encoding: Annotated[str | None, Option(help="The tower list's code page, such as cp1252 or gbk.")] = None,
    conf: Annotated[float, Option(help="The lowest score that is reported.")] = 0.25,
    string: Annotated[list[str] | None, Option(metavar="CLASS", help="A class of whole strings. Repeatable.")] = None,
    defect: DefectClasses = None,
    tile: Annotated[bool, Option("--tile", help="Search whole frames at full size, for very distant strings.")] = False,
    radius: Annotated[
        float | None, Option(help="How many metres a photo may be from its tower. [default: 100]")
    ] = None,
    rate: Annotated[float, Option(help="Frames inspected for each second of video.")] = 2,
    srt_order: Annotated[str | None, Option(help="lat,lon or lon,lat, for SRT files that do not say.")] = None,
    annotate: Annotated[bool, Option("--annotate", help="Also write each video with its boxes.")] = False,
    device: Device = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster, or on `local`.")] = None,
) -> None:
    """Turn a flight into a list of defects by tower. Exits 1 if some files could not be inspected."""
    from insulator_yolo.inspection.run import inspect
    from insulator_yolo.tables import show_inspection

    options: dict = dict(strings=string or (), defects=defect or (), tile=tile, radius=radius, device=device, ray=ray)
    options |= dict(rate=rate, srt_order=srt_order, annotate=annotate, encoding=encoding, progress=True)
    result = inspect(flight, out, model, towers, conf, **options)
    show_inspection(result)
    raise typer.Exit(1 if result.skipped else 0)


@app.command()
@_plain_errors()
def review(
    folder: Annotated[Path, Argument(help="The --out folder of `inspect`.")],
    decisions: Annotated[list[Path], Argument(help="Files saved from its report.")],
) -> None:
    """Apply the decisions made in a report to the inspection's outputs."""
    from insulator_yolo.inspection.review import review
    from insulator_yolo.tables import show_inspection

    show_inspection(review(folder, decisions))


@app.command()
@_plain_errors()
def prepare(
    sources: Annotated[list[Path], Argument(help="Folders or zips of labelled photos, or reviewed inspections.")],
    out: Annotated[Path, Option(help="The folder for the new dataset.")],
    split: Annotated[Path | None, Option(help="A CSV of photos and splits. Other photos go to train.")] = None,
    rename: Annotated[list[str] | None, Option(metavar="OLD=NEW", help="Rename or merge a class. Repeatable.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="CLASS", help="Leave out a class. Repeatable.")] = None,
    names: Annotated[str, Option(metavar="A,B,C", help="The classes in order. It also names bare ids.")] = "",
    ratios: Annotated[str, Option(help="Shares of train, val and test, where the set must be split.")] = "7:2:1",
    seed: Annotated[int, Option(help="Decides which photo goes where.")] = 0,
    keep_leaks: Annotated[bool, Option("--keep-leaks", help="Keep a published split that shares photos.")] = False,
) -> None:
    """Write a clean YOLO dataset whose splits share no photo."""
    from insulator_yolo.datasets.prepare import prepare
    from insulator_yolo.tables import show_prepared

    renames = {old: new for old, _, new in (pair.partition("=") for pair in rename or ())}
    if not all(old.strip() and new.strip() for old, new in renames.items()):
        raise InputError("Write --rename as OLD=NEW, such as --rename defect=broken")
    try:
        shares = [float(share) for share in ratios.split(":")]
    except ValueError:
        raise InputError(f"Write --ratios as train:val:test, such as 7:2:1, not {ratios}") from None
    wanted = [name.strip() for name in names.split(",") if name.strip()]
    options: dict = dict(rename=renames, drop=drop or (), names=wanted, ratios=shares, seed=seed, keep_leaks=keep_leaks)
    show_prepared(prepare(sources, out, split, **options))


@app.command()
@_plain_errors()
def audit(
    data: Annotated[Path, Argument(help="The dataset's YAML.")],
    json_file: JsonFile = None,
    sheet: Annotated[
        Path | None, Option(help="The picture of leaks. [default: audit-leaks.jpg, beside --json]")
    ] = None,
) -> None:
    """Find photos shared between splits, and broken labels. Exits 1 if there are any."""
    from insulator_yolo.datasets.audit import audit
    from insulator_yolo.tables import show_audit

    result = audit(data)
    show_audit(result)
    _write_json(result.as_json(), json_file)
    if result.leaks:
        sheet = sheet or (json_file.parent if json_file else Path()) / "audit-leaks.jpg"
        result.draw_leaks(sheet)
        print(f"Some of the pairs are shown in {sheet}")
    raise typer.Exit(0 if result.clean else 1)


@app.command()
@_plain_errors()
def ensemble(
    members: Annotated[list[Path], Argument(help="Detection checkpoints. Classes are matched by name.")],
    data: Annotated[Path, Option(help="The data YAML. Its val split gives the members' weights.")],
    out: Annotated[Path, Option(help="The new .pt file.")],
    anomaly: Annotated[Path | None, Option(help="An AE-YOLO checkpoint, whose anomaly score boosts scores.")] = None,
    tta: Annotated[bool, Option(help="Run each member on the mirrored photo too.")] = True,
) -> None:
    """Fuse detectors into one model file for `yolo predict`, `val` and `track`."""
    from insulator_yolo.ensemble.build import build_ensemble
    from insulator_yolo.tables import show_ensemble

    show_ensemble(build_ensemble(members, data, out, anomaly, tta))


@app.command()
@_plain_errors()
def evaluate(
    models: Annotated[list[Path], Argument(help="Checkpoints, ensembles or exports.")],
    data: Annotated[Path, Option(help="The data YAML.")],
    split: Annotated[str, Option(help="Choose models and thresholds on val, and report on test.")] = "val",
    json_file: JsonFile = None,
    conf: Annotated[float, Option(help="The threshold for precision, recall and flagging.")] = 0.25,
    recall: Annotated[float, Option(help="The recall whose threshold you want.")] = 0.95,
    defect: DefectClasses = None,
    imgsz: Annotated[int | None, Option(min=32, help="The input size. [default: each model's own]")] = None,
    device: Device = None,
    out: Annotated[Path | None, Option(help="The folder for plots. [default: a new runs/evaluate]")] = None,
) -> None:
    """Score models side by side, with 95% intervals."""
    from ultralytics.utils.files import increment_path

    from insulator_yolo.evaluation.evaluate import evaluate
    from insulator_yolo.tables import show_evaluation

    out = out or increment_path("runs/evaluate")
    options: dict = dict(conf=conf, recall=recall, defects=defect or (), imgsz=imgsz, device=device, out=out)
    result = evaluate(models, data, split, **options)
    show_evaluation(result)
    _write_json(result, json_file)
    print(f"Precision-recall curves and the worst mistakes are in {out}")


@app.command()
@_plain_errors()
def heatmap(
    model: Annotated[Path, Argument(help="A checkpoint of ours or of a stock YOLO.")],
    photos: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    out: Annotated[Path, Option(help="The folder for the pictures.")],
    conf: Annotated[float, Option(min=0, max=1, help="Explain the predictions that reach this score.")] = 0.25,
) -> None:
    """Draw where a model looks, and its anomaly map if it has FPAs."""
    from insulator_yolo.heatmaps import draw_heatmaps

    print(*draw_heatmaps(model, photos, out, conf), sep="\n")
