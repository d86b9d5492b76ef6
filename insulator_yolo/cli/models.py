"""The commands that fuse, score and explain models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from insulator_yolo.cli.conventions import DefectClasses, Device, JsonFile, StringClasses, plain_errors, write_json
from insulator_yolo.errors import InputError

USUAL_RECALL = 0.95


@plain_errors()
def ensemble(
    members: Annotated[list[Path], Argument(help="Detection checkpoints. Classes are matched by name.")],
    data: Annotated[Path, Option(help="The data YAML. Its val split gives the members' weights.")],
    out: Annotated[Path, Option(help="The new .pt file.")],
    anomaly: Annotated[Path | None, Option(help="An AE-YOLO checkpoint, whose anomaly score boosts scores.")] = None,
    tta: Annotated[bool, Option(help="Run each member on the mirrored photo too.")] = True,
) -> None:
    """Fuse detectors into one model file for `yolo predict`, `val` and `track`."""
    from insulator_yolo.cli.printing import show_ensemble
    from insulator_yolo.evaluation.ensembling import build_ensemble

    result = build_ensemble(members, data, out, anomaly, tta)
    show_ensemble(result)


@plain_errors()
def evaluate(
    models: Annotated[list[Path], Argument(help="Checkpoints, ensembles or exports.")],
    data: Annotated[Path, Option(help="The data YAML.")],
    split: Annotated[str, Option(help="Choose models and thresholds on val, and report on test.")] = "val",
    json_file: JsonFile = None,
    conf: Annotated[float, Option(help="The threshold for precision, recall and flagging.")] = 0.25,
    recall: Annotated[float, Option(help="The recall whose threshold you want.")] = USUAL_RECALL,
    defect: DefectClasses = None,
    imgsz: Annotated[int | None, Option(min=32, help="The input size. [default: each model's own]")] = None,
    device: Device = None,
    out: Annotated[Path | None, Option(help="The folder for plots. [default: a new runs/evaluate]")] = None,
    search: Annotated[bool, Option("--search", help="Score the defects that `inspect` would report.")] = False,
    rule: Annotated[str, Option(help="With --search: match by iou, or by centre.")] = "iou",
    string: StringClasses = None,
    tile: Annotated[bool, Option("--tile", help="With --search: as for `inspect`.")] = False,
) -> None:
    """Score models side by side, with 95% intervals."""
    if search:
        from insulator_yolo.cli.printing import show_search
        from insulator_yolo.evaluation.searching import evaluate_search

        if out:
            raise InputError("--search draws no plots, so it takes no --out. Use --json")
        if recall != USUAL_RECALL:
            raise InputError("--search gives the recall at every threshold, so it takes no --recall")
        roles = dict(strings=string or (), defects=defect or ())
        result = evaluate_search(
            models, data, split, rule=rule, conf=conf, imgsz=imgsz, tile=tile, device=device, **roles
        )
        show_search(result)
        write_json(result, json_file)
        return
    if rule != "iou" or string or tile:
        raise InputError("--rule, --string and --tile need --search")

    from ultralytics.utils.files import increment_path

    from insulator_yolo.cli.printing import show_evaluation
    from insulator_yolo.evaluation.evaluate import evaluate

    out = out or increment_path("runs/evaluate")
    result = evaluate(
        models,
        data,
        split,
        conf=conf,
        recall=recall,
        defects=defect or (),
        imgsz=imgsz,
        device=device,
        out=out,
    )
    show_evaluation(result)
    write_json(result, json_file)
    print(f"Precision-recall curves and the worst mistakes are in {out}")


@plain_errors()
def heatmap(
    model: Annotated[Path, Argument(help="A checkpoint of ours or of a stock YOLO.")],
    photos: Annotated[list[Path], Argument(help="More checkpoints to show beside it, then photos or their folders.")],
    out: Annotated[Path, Option(help="The folder for the pictures.")],
    conf: Annotated[float, Option(min=0, max=1, help="Explain the predictions that reach this score.")] = 0.25,
    class_name: Annotated[str | None, Option("--class", help="The class to explain. [default: all]")] = None,
    layer: Annotated[
        list[int] | None, Option(help="A row of the model's YAML. Repeatable. [default: the head's inputs]")
    ] = None,
) -> None:
    """Draw where models look, side by side, and the anomaly maps of those that have FPAs."""
    from insulator_yolo.explain.heatmaps import draw_heatmaps

    models = [model, *(file for file in photos if file.suffix.lower() == ".pt")]
    photos = [file for file in photos if file not in models]
    pictures = draw_heatmaps(models, photos, out, conf, class_name=class_name, layers=layer or ())
    print(*pictures, sep="\n")
