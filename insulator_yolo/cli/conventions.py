"""What the commands have in common: options, exit codes and `--json`."""

import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from insulator_yolo.errors import InputError, missing

DefectClasses = Annotated[list[str] | None, Option(metavar="CLASS", help="A class that is a defect. Repeatable.")]
Device = Annotated[str | None, Option(help="As for `yolo`, such as cpu or 0.")]
JsonFile = Annotated[Path | None, Option("--json", help="Write the whole result to this file.")]


@contextmanager
def plain_errors() -> Iterator[None]:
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


def write_json(content: dict, file: Path | None) -> None:
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content, indent=1, allow_nan=False))
