"""Each command's result as text for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from insulator_yolo.terminal import MAX_LISTED, show_list, show_table

if TYPE_CHECKING:
    from insulator_yolo.datasets.audit import Audit
    from insulator_yolo.evaluation.ensembling import BuiltEnsemble
    from insulator_yolo.inspection.report.outputs import Inspection

REVIEWS = ("confirmed", "disputed", "unreviewed", "rejected")
RATES = ("precision", "recall", "f1")
SIGNED = "+.3f"
VERDICTS = {
    "better": "The new model is better on the held-out photos.",
    "no better": "The new model is no better on the held-out photos. Keep the old one, or check more photos.",
    "unclear": "The new model scores higher, but there is too little to tell whether it is better.",
    "untested": "There is too little to tell whether the new model is better: no tower or photo could be held out.",
}
COUNT_TITLES = ["conf", "found", "missed", "false", "recall", "false per photo"]


def show_inspection(result: Inspection) -> None:
    """Print an inspection's counts, its sightings by tower, and what it could not judge.

    Args:
        result: What `inspect` or `review` returned.
    """
    from insulator_yolo.inspection.store import WORKBOOK

    print(f"Inspected {result.photos} photos and {result.videos} videos.", end=" ")
    print(f"No insulator was found in {len(result.without_insulator)}.", end=" ")
    print(f"Thermal frames skipped: {len(result.thermal)}.")
    if result.findings:
        _show_sightings(result.findings)
    incomplete = []
    for tower in result.towers:
        if tower["status"] == "incomplete":
            incomplete.append(f"{tower['tower']}: {tower['reason']}")
    show_list("Towers that could not be judged", incomplete, "see tower-status.csv")
    show_list("Too poor to judge", _with_reasons(result.unusable), "see the report")
    show_list("Towers with no photo", result.towers_without_photo, "see the report")
    show_list("Not inspected whole", _with_reasons(result.skipped), "see the report")
    show_list("Notes", result.notes, "see the report")
    if result.open_defects:
        print(f"Open defects: {result.open_defects}. They are in {result.report.with_name(WORKBOOK)}")
    print(f"{len(result.findings)} sightings. Open {result.report}")
    print(f"To review with each decision saved at once: insulator-yolo review {result.report.parent}")


def _show_sightings(findings: list[dict]) -> None:
    reviews_by_tower: dict[str | None, Counter[str]] = defaultdict(Counter)
    for finding in findings:
        reviews = reviews_by_tower[finding["tower"]]
        reviews[finding["review"]] += 1
    rows = []
    for tower, reviews in reviews_by_tower.items():
        counts = [reviews[review] for review in REVIEWS]
        rows.append([tower or "on no tower", *counts])
    show_table(["sightings by tower", *REVIEWS], rows[:MAX_LISTED])


def _with_reasons(files: Sequence[tuple[str, str]]) -> list[str]:
    return [f"{name}: {reason}" for name, reason in files]


def show_audit(result: Audit) -> None:
    """Print a dataset's sizes, its leaks, and its problems by kind.

    Args:
        result: What `audit` returned.
    """
    leaked = result.leaked()
    rows = []
    for split, paths in result.pictures.items():
        rows.append([split, len(paths), leaked.get(split, "")])
    show_table(["split", "pictures", "with a copy in an earlier split"], rows)
    pairs = [f"{earlier} = {later}" for earlier, later in result.leaks]
    show_list("Leaks", pairs, "--json lists all")

    lines_by_kind = defaultdict(list)
    for kind, file, detail in result.problems:
        line = f"{file}: {detail}" if detail else str(file)
        lines_by_kind[kind].append(line)
    for kind, lines in lines_by_kind.items():
        show_list(kind.capitalize(), lines, "--json lists all")
    if result.clean:
        print("No leaks and no broken labels.")
    else:
        print("Not clean. `insulator-yolo prepare` writes a clean copy.")


def show_ensemble(result: BuiltEnsemble) -> None:
    """Print each member's score and weight, and what fusing them gained.

    Args:
        result: What `build_ensemble` returned.
    """
    total = sum(result.members.values())
    rows = []
    for file, score in result.members.items():
        rows.append([file, number(score), _weight(score, total)])
    rows.append([f"{result.file} (ensemble)", number(result.map50), ""])
    show_table(["model", "val mAP50", "weight"], rows)
    gain, interval = result.gain
    print(f"Against its best member at iou=0.5: {number(gain, interval, SIGNED)} at 95%, {_verdict(interval)}.")


def _weight(score: float, total: float) -> str:
    if not total:
        return "equal"
    if not score:
        return "left out"
    return number(score / total)


def show_evaluation(result: dict) -> None:
    """Print each model's scores, and the differences between the models.

    Args:
        result: What `evaluate` returned.
    """
    conf = result["conf"]
    print(f"{result['split']}: {result['pictures']} pictures of {result['photos']} distinct photos.", end=" ")
    print(f"Brackets are 95% intervals. Precision, recall and F1 are at conf {conf}.")
    if skipped := result["skipped"]:
        print(f"{skipped} pictures with corrupt files or labels are not scored. Run `insulator-yolo audit`.")
    if unchecked := ", ".join(result["unchecked_classes"]):
        print(f"A model drew these labels, and no one checked them: {unchecked}.", end=" ")
        print("Their scores favour that model, so the differences between models leave them out.")
    for model in result["models"]:
        _show_scores(model)
        if result["defect_classes"]:
            _show_flagging(model["flagging"], conf)
    if result["differences"]:
        _show_differences(result["differences"])


def _show_scores(model: dict) -> None:
    print(f"\n{model['model']}")
    if unscored := ", ".join(model["unscored_classes"]):
        print(f"Not scored, since the data lacks them: {unscored}")
    if missing := ", ".join(model["missing_classes"]):
        print(f"Scored as missed, since the model lacks them: {missing}")
    rows = [_score_row("all", model, "map50", "map50_95")]
    for name, figures in model["classes"].items():
        rows.append(_score_row(name, figures, "ap50", "ap50_95"))
    for size, figures in model["sizes"].items():
        rows.append(_score_row(f"{size} objects", figures, "ap50", "ap50_95"))
    show_table(["", "AP50", "AP50-95", "precision", "recall", "F1"], rows)


def _score_row(title: str, figures: dict, *ap_keys: str) -> list[str]:
    cells = [figure(figures, key) for key in ap_keys + RATES]
    return [title, *cells]


def _show_flagging(flagging: dict, conf: float) -> None:
    """One row for `conf`, and one for the threshold that reaches the wanted recall."""
    wanted = flagging["wanted"]
    threshold = "none"
    if wanted["threshold"]:
        threshold = number(wanted["threshold"], style=".4f")
    header = [
        "threshold",
        f"flagged of {flagging['defective']} defective",
        f"false alarms per 100, of {flagging['healthy']} healthy",
    ]
    rows = [
        _flagging_row(str(conf), flagging),
        _flagging_row(f"{threshold}, for {wanted['recall']:.0%}", wanted),
    ]
    show_table(header, rows)


def _flagging_row(threshold: str, rates: dict) -> list[str]:
    flagged = figure(rates, "defective_flagged", ".1%")
    false_alarms = figure(rates, "false_alarms_per_100_healthy", ".1f")
    return [threshold, flagged, false_alarms]


def _show_differences(differences: list[dict]) -> None:
    rows = []
    for difference in differences:
        models = f"{difference['model']} minus {difference['minus']}"
        map50 = figure(difference, "map50", SIGNED)
        map50_95 = figure(difference, "map50_95", SIGNED)
        verdict = "no verdict"
        if difference["map50"] is not None:
            verdict = _verdict(difference["map50_interval"])
        rows.append([models, map50, verdict, map50_95])
    show_table(["paired difference", "mAP50", "", "mAP50-95"], rows)


def show_learning(result: dict) -> None:
    """Print the counts before and after learning, and the verdict.

    Args:
        result: What `learn` returned.
    """

    show_list("Notes", result["notes"], "see --json")
    print("Trained on {defects} defects in {photos} photos.".format(**result["trained_on"]))
    if new_classes := ", ".join(result["new_classes"]):
        print(f"New classes: {new_classes}")
    if "after" in result:
        print("Held out {defects} defects in {photos} photos. Brackets are 95% intervals.".format(**result["held_out"]))
        rows = [[when, *_count_cells(result[when]), figure(result[when], "ap")] for when in ("before", "after")]
        show_table(["", *COUNT_TITLES, "AP"], rows)
        print(f"Gain in AP: {figure(result, 'gain', SIGNED)}")
        print("After that check, the model went on to learn from the held-out photos too.")
    print(VERDICTS[result["verdict"]])
    print(f"To use it: insulator-yolo inspect FLIGHT --out OUT --model {result['model']} --conf {result['conf']}")


def show_search(result: dict) -> None:
    """Print each model's counts at each threshold, and by class and size at `conf`.

    Args:
        result: What `evaluate_search` returned.
    """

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
        print(f"AP of {difference['model']} minus {difference['minus']}: {figure(difference, 'ap', SIGNED)}")


def _count_cells(counts: dict) -> list:

    whole_numbers = [counts[key] for key in ("conf", "found", "missed", "false")]
    return [*whole_numbers, figure(counts, "recall", ".2f"), figure(counts, "false_per_photo", ".2f")]


def number(value: float | None, interval: Sequence[float] | None = None, style: str = ".3f") -> str:
    """Write a figure for a table.

    Args:
        value: The figure, or None if there is none.
        interval: Its lower and upper bound, if it has them.
        style: The format of each number.

    Returns:
        Text such as `0.812 (0.790 to 0.835)`, or a dash.
    """
    if value is None:
        return "-"
    text = format(value, style)
    if interval:
        low, high = interval
        text += f" ({low:{style}} to {high:{style}})"
    return text


def figure(figures: dict, key: str, style: str = ".3f") -> str:
    """Format one of a result's figures, with its interval if the result has one."""
    interval = figures.get(f"{key}_interval")
    return number(figures.get(key), interval, style)


def _verdict(interval: Sequence[float] | None) -> str:
    """What the interval of a difference says."""
    if not interval:
        return "within noise"
    low, high = interval
    if low <= 0 <= high:
        return "within noise"
    return "better" if low > 0 else "worse"
