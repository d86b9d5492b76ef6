"""Precision-recall curves, and a sheet of a model's worst mistakes."""

from pathlib import Path

from matplotlib.figure import Figure

from insulator_yolo.evaluation.bootstrap import RECALLS
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.files.contact_sheets import CELL, Tile, draw_sheet

MOST_CLASSES, MISTAKES = 24, 8
RED, YELLOW, GREEN = 0, 1, 3


def plot_curves(split: Split, matches: dict[str, Matches], file: Path) -> None:
    """One panel for each class that has true boxes, and one line for each model."""
    labels = [i for i, one in enumerate(next(iter(matches.values())).classes) if len(one.truth_ids)][:MOST_CLASSES]
    columns = min(len(labels), 4)
    rows = -(-len(labels) // columns)
    figure = Figure(figsize=(4.2 * columns, 4 * rows), layout="constrained")
    for panel, label in enumerate(labels, 1):
        axes = figure.add_subplot(rows, columns, panel, xlabel="recall", ylabel="precision at IoU 0.5")
        curves = {model: one.precision[0, :, label, 0] for model, one in matches.items()}
        lines = [axes.plot(RECALLS, curve)[0] for curve in curves.values()]
        legend = axes.legend(
            lines, [f"{model[-32:]}: {curve.mean():.3f}" for model, curve in curves.items()], fontsize=8
        )
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        for text in (axes.set_title(split.names[label]), *legend.get_texts()):
            text.set_parse_math(False)
    figure.savefig(file, dpi=110)


def draw_mistakes(split: Split, matches: Matches, conf: float, photos: list[int], file: Path) -> None:
    """The misses with the lowest scores, then the false alarms with the highest, each from another source photo."""
    misses, alarms = [], []
    for one in matches.classes:
        misses += [(s, matches.truth.anns[i]) for s, i in zip(one.truth_scores, one.truth_ids) if s < conf]
        alarms += [
            (s, matches.detections.anns[i])
            for s, i, hit in zip(one.scores, one.ids, one.hits[0])
            if s >= conf and not hit
        ]
    misses.sort(key=lambda miss: (miss[0], -miss[1]["area"]))
    alarms.sort(key=lambda alarm: -alarm[0])
    tiles = []
    for kind, colour, mistakes in (("missed", YELLOW, misses), ("false", RED, alarms)):
        worst: dict[int, tuple] = {}
        for score, box in mistakes:
            worst.setdefault(photos[box["image_id"]], (score, box))
        tiles += [_tile(split, box, f"{kind} {score:.2f}", colour) for score, box in list(worst.values())[:MISTAKES]]
    draw_sheet(tiles, file)


def _tile(split: Split, box: dict, verdict: str, colour: int) -> Tile:
    """A close view of one box, with the picture's true boxes in green."""
    picture, (x, y, w, h) = box["image_id"], box["bbox"]
    width, height = split.sizes[picture]
    reach = max(w * 0.75, h * 0.75 * CELL[0] / CELL[1], width / 8)
    dx, dy = min(reach / width, 0.5), min(reach * CELL[1] / CELL[0] / height, 0.5)
    cx, cy = min(max((x + w / 2) / width, dx), 1 - dx), min(max((y + h / 2) / height, dy), 1 - dy)
    boxes = [(tuple(row[:4] / ((width, height) * 2)), "", GREEN) for row in split.truth[picture]]
    boxes.append(((x / width, y / height, (x + w) / width, (y + h) / height), "", colour))
    caption = f"{split.paths[picture].name}: {split.names[box['category_id']]}, {verdict}"
    return Tile(split.paths[picture], caption, boxes, (cx - dx, cy - dy, cx + dx, cy + dy))
