"""The command that teaches a model a new line."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from insulator_yolo.cli.conventions import DefectClasses, Device, JsonFile, StringClasses, plain_errors, write_json


@plain_errors()
def learn(
    source: Annotated[Path, Argument(help="A reviewed inspection, or a folder or zip of labelled photos.")],
    out: Annotated[Path, Option(help="The new .pt file.")],
    model: Annotated[Path, Option(help="The checkpoint to start from.")] = Path("insulator-n.pt"),
    minutes: Annotated[float, Option(help="How long it may take.")] = 5,
    string: StringClasses = None,
    defect: DefectClasses = None,
    device: Device = None,
    json_file: JsonFile = None,
) -> None:
    """Teach a model your own line, and say whether it has become better."""
    from insulator_yolo.cli.printing import show_learning
    from insulator_yolo.learning.run import learn, process_start

    started = process_start()
    result = learn(
        source, out, model, minutes, strings=string or (), defects=defect or (), device=device, started=started
    )
    show_learning(result)
    write_json(result, json_file)
