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

# Exit codes
SUCCEEDED = 0
FOUND_PROBLEMS = 1
FAILED = 2

DefectClasses = Annotated[list[str] | None, Option(metavar="CLASS", help="A class that is a defect. Repeatable.")]
StringClasses = Annotated[list[str] | None, Option(metavar="CLASS", help="A class of whole strings. Repeatable.")]
Device = Annotated[str | None, Option(help="As for `yolo`, such as cpu or 0.")]
JsonFile = Annotated[Path | None, Option("--json", help="Write the whole result to this file.")]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Print a command's error without a traceback, unless it is a fault of ours.

    Raises:
        typer.Exit: With `FAILED`, for any error.
    """
    try:
        yield
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(FAILED) from error
    except ModuleNotFoundError as error:
        print(f"Error: {missing(error.name)}", file=sys.stderr)
        raise typer.Exit(FAILED) from error
    except typer.Exit:
        raise
    except Exception as error:  # Python's own exit code, 1, would say that the command ran and found something amiss
        traceback.print_exc()
        raise typer.Exit(FAILED) from error


def write_json(content: dict, file: Path | None) -> None:
    """Write a command's result for `--json`.

    Args:
        content: The result.
        file: Where it goes. Nothing is written without one.
    """
    if file:
        text = json.dumps(content, indent=1, allow_nan=False)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
