"""The command that trains models under one recipe and compares them."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from insulator_yolo.cli.conventions import plain_errors
from insulator_yolo.errors import InputError
from insulator_yolo.terminal import show_list, show_table

CONTEXT_SETTINGS = {"ignore_unknown_options": True}  # they are training arguments
MODEL_SUFFIXES = (".yaml", ".yml", ".pt")


@plain_errors()
def study(
    models: Annotated[
        list[str],
        Argument(help="Model YAMLs with the baseline first, or one plan file. Then training arguments, as imgsz=320."),
    ],
    out: Annotated[Path, Option(help="The study's folder. Finished runs in it are kept, and a killed one resumes.")],
    data: Annotated[Path | None, Option(help="The data YAML. [default: the plan's]")] = None,
    seeds: Annotated[int | None, Option(help="How often each row trains. A verdict needs two. [default: 1]")] = None,
    epochs: Annotated[int | None, Option(min=1, help="[default: the plan's, or Ultralytics' 100]")] = None,
    only: Annotated[
        list[str] | None, Option(metavar="ROW", help="Run this row alone. Repeatable, and takes *.")
    ] = None,
    split: Annotated[str | None, Option(help="Tune on val, and report on test. [default: test, if any]")] = None,
    device: Annotated[str | None, Option(help="Such as cpu, 0 or 0,1. Each device runs a row of its own.")] = None,
    allow_leaks: Annotated[bool, Option("--allow-leaks", help="Go on although the splits share photos.")] = False,
) -> None:
    """Train models under one recipe, and compare them with intervals over photos and seeds."""
    from insulator_yolo.studies.study import study

    files, arguments = _split_arguments(models)
    options = {"out": out, "data": data, "seeds": seeds, "epochs": epochs, "split": split, "device": device}
    for key, value in options.items():
        if value is not None:
            arguments[key] = value
    if misplaced := {"models", "only", "allow_leaks"} & arguments.keys():
        raise InputError(f"`{min(misplaced)}` is no training argument. See insulator-yolo study --help")
    result = study(files, only=only or (), allow_leaks=allow_leaks, **arguments)
    for table in result.tables:
        show_table(table.header, table.rows)
        print(table.caption)
    show_list("Rows that are not finished", result.unfinished, "see the plan")
    print(f"results.csv, table.md, table.tex and the plots are in {result.out}")


def _split_arguments(words: list[str]) -> tuple[list[str], dict[str, Any]]:
    """The files, and the training arguments. Those are written `imgsz=320`, `--imgsz 320` or `--cos-lr`."""
    from ultralytics.cfg import smart_value

    files = []
    arguments = {}
    awaits_value = None
    for word in words:
        key, equals, value = word.removeprefix("--").partition("=")
        key = key.replace("-", "_")
        is_option = word.startswith("--")
        is_pair = bool(equals) and key.isidentifier() and not Path(word).exists()
        if is_pair:
            arguments[key] = smart_value(value)
        elif is_option:
            arguments[key] = True
        elif awaits_value and (awaits_value == "pretrained" or not word.endswith(MODEL_SUFFIXES)):
            arguments[awaits_value] = smart_value(word)
        else:
            files.append(word)
        awaits_value = key if is_option and not is_pair else None
    return files, arguments
