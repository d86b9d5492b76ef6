"""The command that teaches a model a new line, and the tables of what a search finds."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from insulator_yolo.cli.conventions import DefectClasses, Device, JsonFile, StringClasses, plain_errors, write_json

VERDICTS = {
    "better": "The new model is better on the held-out photos.",
    "no better": "The new model is no better on the held-out photos. Keep the old one, or check more photos.",
    "unclear": "The new model scores higher, but there is too little to tell whether it is better.",
    "untested": "There is too little to tell whether the new model is better: no tower or photo could be held out.",
}
COUNT_TITLES = ["conf", "found", "missed", "false", "recall", "false per photo"]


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
    from insulator_yolo.learning.run import learn, process_start

    started = process_start()
    result = learn(
        source, out, model, minutes, strings=string or (), defects=defect or (), device=device, started=started
    )
    _show_learning(result)
    write_json(result, json_file)


def _show_learning(result: dict) -> None:
    from insulator_yolo.cli.printing import figure
    from insulator_yolo.terminal import show_list, show_table

    show_list("Notes", result["notes"], "see --json")
    print("Trained on {defects} defects in {photos} photos.".format(**result["trained_on"]))
    if new_classes := ", ".join(result["new_classes"]):
        print(f"New classes: {new_classes}")
    if "after" in result:
        print("Held out {defects} defects in {photos} photos. Brackets are 95% intervals.".format(**result["held_out"]))
        rows = [[when, *_count_cells(result[when]), figure(result[when], "ap")] for when in ("before", "after")]
        show_table(["", *COUNT_TITLES, "AP"], rows)
        print(f"Gain in AP: {figure(result, 'gain', '+.3f')}")
    print(VERDICTS[result["verdict"]])
    print(f"To use it: insulator-yolo inspect FLIGHT --out OUT --model {result['model']} --conf {result['conf']}")


def show_search(result: dict) -> None:
    """Print each model's counts at each threshold, and by class and size at `conf`.

    Args:
        result: What `evaluate_search` returned.
    """
    from insulator_yolo.cli.printing import figure
    from insulator_yolo.terminal import show_table

    print("{split}: {pictures} pictures of {photos} distinct photos, matched by {rule}.".format(**result), end=" ")
    print("Brackets are 95% intervals.")
    if skipped := result["skipped"]:
        print(f"{skipped} pictures with corrupt files or labels are not scored. Run `insulator-yolo audit`.")
    for model in result["models"]:
        print(f"\n{model['model']}: AP {figure(model, 'ap')} on {model['defects']} defects")
        show_table(COUNT_TITLES, map(_count_cells, model["thresholds"]))
        rows = []
        for name, part in [*model["classes"].items(), *model["sizes"].items()]:
            (counts,) = [counts for counts in part["thresholds"] if counts["conf"] == result["conf"]]
            rows.append([name, *_count_cells(counts), figure(part, "ap")])
        show_table(["", *COUNT_TITLES, "AP"], rows)
    for difference in result["differences"]:
        print(f"AP of {difference['model']} minus {difference['minus']}: {figure(difference, 'ap', '+.3f')}")


def _count_cells(counts: dict) -> list:
    from insulator_yolo.cli.printing import figure

    whole_numbers = [counts[key] for key in ("conf", "found", "missed", "false")]
    return [*whole_numbers, figure(counts, "recall", ".2f"), figure(counts, "false_per_photo", ".2f")]
