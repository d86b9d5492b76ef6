"""The commands that inspect a flight and review it."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from insulator_yolo.cli.conventions import FOUND_PROBLEMS, SUCCEEDED, DefectClasses, Device, StringClasses, plain_errors

Severities = Annotated[
    str | None,
    Option(metavar="A,B,C", help="Your own, the most urgent first. [default: critical,high,medium,low]"),
]


@plain_errors()
def inspect(
    flight: Annotated[Path, Argument(help="A folder of photos and videos, or one file.")],
    out: Annotated[Path, Option(help="The folder for the report. Give it again to resume.")],
    model: Annotated[Path, Option(help="A checkpoint, ensemble or export.")] = Path("insulator-n.pt"),
    towers: Annotated[
        Path | None,
        Option(help="A tower list: CSV, XLSX, KML, KMZ, GeoJSON, shapefile or GeoPackage. Later runs keep it."),
    ] = None,
    encoding: Annotated[str | None, Option(help="The tower list's code page, such as cp1252 or gbk.")] = None,
    crs: Annotated[
        str | None, Option(help="The tower list's coordinate system, such as EPSG:32633, if the file does not say.")
    ] = None,
    tower_column: Annotated[str | None, Option(help="The tower list's column of names, if it is in doubt.")] = None,
    layer: Annotated[str | None, Option(help="The tower list's sheet, layer or KML folder, if it has several.")] = None,
    previous: Annotated[
        Path | None, Option(metavar="DIR", help="An earlier inspection, whose open defects are carried forward.")
    ] = None,
    severities: Severities = None,
    conf: Annotated[float, Option(help="The lowest score that is reported.")] = 0.25,
    string: StringClasses = None,
    defect: DefectClasses = None,
    tile: Annotated[bool, Option("--tile", help="Search whole frames at full size, for very distant strings.")] = False,
    imgsz: Annotated[int | None, Option(help="The size of the model's views. [default: by its training]")] = None,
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
    from insulator_yolo.cli.printing import show_inspection
    from insulator_yolo.inspection.run import inspect

    result = inspect(
        flight,
        out,
        model,
        towers,
        conf,
        strings=string or (),
        defects=defect or (),
        tile=tile,
        imgsz=imgsz,
        radius=radius,
        device=device,
        ray=ray,
        rate=rate,
        srt_order=srt_order,
        annotate=annotate,
        encoding=encoding,
        crs=crs,
        tower_column=tower_column,
        layer=layer,
        previous=previous,
        severities=severities,
        progress=True,
    )
    show_inspection(result)
    raise typer.Exit(FOUND_PROBLEMS if result.skipped else SUCCEEDED)


@plain_errors()
def review(
    folder: Annotated[Path, Argument(help="The --out folder of `inspect`.")],
    decisions: Annotated[list[Path] | None, Argument(help="Files saved from its report.")] = None,
    port: Annotated[int | None, Option(help="The port to serve on. [default: one for each inspection]")] = None,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
    flight: Annotated[Path | None, Option(help="Where the flight is now, if it has moved.")] = None,
    severities: Severities = None,
) -> None:
    """Review an inspection in your browser, or apply files of decisions to it."""
    if not decisions:
        from insulator_yolo.inspection.report.server import serve

        serve(folder, port=port, browser=browser, flight=flight, severities=severities)
        return

    from insulator_yolo.cli.printing import show_inspection
    from insulator_yolo.inspection.report.review import review

    result = review(folder, decisions, flight=flight, severities=severities)
    show_inspection(result)
