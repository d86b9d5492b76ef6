"""The commands that prepare and audit datasets."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from insulator_yolo.cli.conventions import FOUND_PROBLEMS, SUCCEEDED, JsonFile, plain_errors, write_json
from insulator_yolo.errors import InputError


@plain_errors()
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
    from insulator_yolo.datasets.prepared import show_prepared

    result = prepare(
        sources,
        out,
        split,
        rename=_parse_renames(rename or []),
        drop=drop or (),
        names=_parse_names(names),
        ratios=_parse_ratios(ratios),
        seed=seed,
        keep_leaks=keep_leaks,
    )
    show_prepared(result)


def _parse_renames(pairs: list[str]) -> dict[str, str]:
    renames = {}
    for pair in pairs:
        old, _, new = pair.partition("=")
        if not old.strip() or not new.strip():
            raise InputError("Write --rename as OLD=NEW, such as --rename defect=broken")
        renames[old] = new
    return renames


def _parse_names(text: str) -> list[str]:
    names = map(str.strip, text.split(","))
    return list(filter(None, names))


def _parse_ratios(text: str) -> list[float]:
    try:
        return list(map(float, text.split(":")))
    except ValueError:
        raise InputError(f"Write --ratios as train:val:test, such as 7:2:1, not {text}") from None


@plain_errors()
def audit(
    data: Annotated[Path, Argument(help="The dataset's YAML.")],
    json_file: JsonFile = None,
    sheet: Annotated[
        Path | None, Option(help="The picture of leaks. [default: audit-leaks.jpg, beside --json]")
    ] = None,
) -> None:
    """Find photos shared between splits, and broken labels. Exits 1 if there are any."""
    from insulator_yolo.cli.printing import show_audit
    from insulator_yolo.datasets.audit import audit

    result = audit(data)
    show_audit(result)
    write_json(result.as_json(), json_file)
    if result.leaks:
        folder = json_file.parent if json_file else Path()
        sheet = sheet or folder / "audit-leaks.jpg"
        result.draw_leaks(sheet)
        print(f"Some of the pairs are shown in {sheet}")
    raise typer.Exit(SUCCEEDED if result.clean else FOUND_PROBLEMS)
