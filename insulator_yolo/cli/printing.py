"""Each command's result as text for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from insulator_yolo.terminal import MOST_LISTED, show_list, show_table

if TYPE_CHECKING:
    from insulator_yolo.datasets.audit import Audit
    from insulator_yolo.evaluation.ensembling import BuiltEnsemble
    from insulator_yolo.inspection.report.outputs import Inspection


def show_inspection(result: Inspection) -> None:
    print(f"Inspected {result.photos} photos and {result.videos} videos.", end=" ")
    print(f"No insulator was found in {len(result.without_insulator)}. Thermal frames skipped: {len(result.thermal)}.")
    counts = Counter((row["tower"], row["review"]) for row in result.findings)
    towers, reviews = list(dict.fromkeys(tower for tower, _ in counts)), ("confirmed", "unreviewed", "rejected")
    rows = [(tower or "on no tower", *(counts[tower, review] for review in reviews)) for tower in towers[:MOST_LISTED]]
    if rows:
        show_table(["sightings by tower", *reviews], rows)
    incomplete = [f"{row['tower']}: {row['reason']}" for row in result.towers if row["status"] == "incomplete"]
    show_list("Towers that could not be judged", incomplete, "see tower-status.csv")
    show_list("Too poor to judge", [f"{name}: {fault}" for name, fault in result.unusable], "see the report")
    show_list("Towers with no photo", result.towers_without_photo, "see the report")
    show_list("Not inspected whole", [f"{name}: {reason}" for name, reason in result.skipped], "see the report")
    show_list("Notes", result.notes, "see the report")
    print(f"{len(result.findings)} sightings. Open {result.report}")


def show_audit(result: Audit) -> None:
    leaked = result.leaked()
    rows = ((split, len(paths), leaked.get(split, "")) for split, paths in result.pictures.items())
    show_table(["split", "pictures", "with a copy in an earlier split"], rows)
    show_list("Leaks", [f"{a} = {b}" for a, b in result.leaks], "--json lists all")
    by_kind = defaultdict(list)
    for kind, file, detail in result.problems:
        by_kind[kind].append(f"{file}: {detail}" if detail else str(file))
    for kind, lines in by_kind.items():
        show_list(kind.capitalize(), lines, "--json lists all")
    print(
        "No leaks and no broken labels." if result.clean else "Not clean. `insulator-yolo prepare` writes a clean copy."
    )


def number(value: float | None, interval: Sequence[float] | None = None, style: str = ".3f") -> str:
    if value is None:
        return "-"
    return f"{value:{style}}" + (f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else "")


def _figure(figures: dict, key: str, style: str = ".3f") -> str:
    return number(figures.get(key), figures.get(f"{key}_interval"), style)


def _verdict(interval: Sequence[float] | None) -> str:
    return (
        "within noise" if not interval or interval[0] <= 0 <= interval[1] else "better" if interval[0] > 0 else "worse"
    )


def show_ensemble(result: BuiltEnsemble) -> None:
    total = sum(result.members.values())
    rows = [
        (file, number(score), "equal" if not total else number(score / total) if score else "left out")
        for file, score in result.members.items()
    ]
    show_table(["model", "val mAP50", "weight"], [*rows, (f"{result.file} (ensemble)", number(result.map50), "")])
    print(
        f"Against its best member at iou=0.5: {number(*result.gain, '+.3f')} at 95%, {_verdict(result.gain.interval)}."
    )


def show_evaluation(result: dict) -> None:
    print(f"{result['split']}: {result['pictures']} pictures of {result['photos']} distinct photos.", end=" ")
    print(f"Brackets are 95% intervals. Precision, recall and F1 are at conf {result['conf']}.")
    if result["skipped"]:
        print(f"{result['skipped']} pictures with corrupt files or labels are not scored. Run `insulator-yolo audit`.")
    if result["unchecked_classes"]:
        print(f"A model drew these labels, and no one checked them: {', '.join(result['unchecked_classes'])}.", end=" ")
        print("Their scores favour that model, so the differences between models leave them out.")
    for model in result["models"]:
        print(f"\n{model['model']}")
        if model["unscored_classes"]:
            print(f"Not scored, since the data lacks them: {', '.join(model['unscored_classes'])}")
        if model["missing_classes"]:
            print(f"Scored as missed, since the model lacks them: {', '.join(model['missing_classes'])}")
        rates = ("precision", "recall", "f1")
        rows = [("all", *(_figure(model, key) for key in ("map50", "map50_95", *rates)))]
        parts = [*model["classes"].items(), *((f"{size} objects", figures) for size, figures in model["sizes"].items())]
        rows += [(name, *(_figure(figures, key) for key in ("ap50", "ap50_95", *rates))) for name, figures in parts]
        show_table(["", "AP50", "AP50-95", "precision", "recall", "F1"], rows)
        if result["defect_classes"]:
            _show_flagging(model["flagging"], result["conf"])
    if result["differences"]:
        rows = [
            (
                f"{d['model']} minus {d['minus']}",
                _figure(d, "map50", "+.3f"),
                "no verdict" if d["map50"] is None else _verdict(d["map50_interval"]),
                _figure(d, "map50_95", "+.3f"),
            )
            for d in result["differences"]
        ]
        show_table(["paired difference", "mAP50", "", "mAP50-95"], rows)


def _show_flagging(figures: dict, conf: float) -> None:
    wanted = figures["wanted"]
    reached = (
        f"{number(wanted['threshold'], style='.4f') if wanted['threshold'] else 'none'}, for {wanted['recall']:.0%}"
    )
    show_table(
        [
            "threshold",
            f"flagged of {figures['defective']} defective",
            f"false alarms per 100, of {figures['healthy']} healthy",
        ],
        [
            (title, _figure(rates, "defective_flagged", ".1%"), _figure(rates, "false_alarms_per_100_healthy", ".1f"))
            for title, rates in ((conf, figures), (reached, wanted))
        ],
    )
