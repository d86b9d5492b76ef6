"""Precision-recall curves, and a sheet of a model's worst mistakes."""

import math
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from insulator_yolo.evaluation.bootstrap import RECALLS
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.files.contact_sheets import CELL, Edges, Tile, draw_sheet

MAX_PANELS = 24
PANELS_ACROSS = 4
PANEL_WIDTH = 4.2  # inches
PANEL_HEIGHT = 4
NAME_LENGTH = 32  # the end of a model's path that fits a legend

MISTAKES_SHOWN = 8  # of each kind
CLOSE_VIEW = 1.5  # times the size of the box
NARROWEST_VIEW = 0.25  # of the picture's width

# Places in the contact sheets' colours.
RED = 0
YELLOW = 1
GREEN = 3


class _Mistake(NamedTuple):
    score: float
    box: dict  # a COCO annotation


def plot_curves(split: Split, matches: dict[str, Matches], file: Path) -> None:
    """Plot precision against recall, with a panel for each class that has true boxes and a line for each model.

    Args:
        split: The pictures that were scored.
        matches: Each model's matches, by its name.
        file: The picture to write.
    """
    any_model = next(iter(matches.values()))
    labels = []
    for label, of_class in enumerate(any_model.classes):
        if len(of_class.truth_ids):
            labels.append(label)
    labels = labels[:MAX_PANELS]
    columns = min(len(labels), PANELS_ACROSS)
    rows = math.ceil(len(labels) / columns)
    figure = Figure(figsize=(PANEL_WIDTH * columns, PANEL_HEIGHT * rows), layout="constrained")
    for panel, label in enumerate(labels, 1):
        axes = figure.add_subplot(rows, columns, panel, xlabel="recall", ylabel="precision at IoU 0.5")
        _plot_class(axes, split.names[label], label, matches)
    figure.savefig(file, dpi=110)


def _plot_class(axes: Axes, name: str, label: int, matches: dict[str, Matches]) -> None:
    lines = []
    captions = []
    for model, of_model in matches.items():
        curve = of_model.precision[0, :, label, 0]  # at IoU 0.5, for all sizes
        lines += axes.plot(RECALLS, curve)
        captions.append(f"{model[-NAME_LENGTH:]}: {curve.mean():.3f}")
    legend = axes.legend(lines, captions, fontsize=8)
    title = axes.set_title(name)
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    for text in (title, *legend.get_texts()):
        text.set_parse_math(False)  # a user's name may hold dollar signs


def draw_mistakes(split: Split, matches: Matches, conf: float, photos: list[int], file: Path) -> None:
    """Draw the misses with the lowest scores, and then the false alarms with the highest.

    Args:
        split: The pictures that were scored.
        matches: One model's matches.
        conf: The threshold that decides what is a mistake.
        photos: The source photo of each picture. One photo shows at most one mistake of each kind.
        file: The picture to write.
    """
    tiles = []
    for miss in _first_of_each_photo(_misses(matches, conf), photos):
        tiles.append(_tile(split, miss, "missed", YELLOW))
    for alarm in _first_of_each_photo(_false_alarms(matches, conf), photos):
        tiles.append(_tile(split, alarm, "false", RED))
    draw_sheet(tiles, file)


def _misses(matches: Matches, conf: float) -> list[_Mistake]:
    """The lowest score first, and among equals the largest box."""
    misses = []
    for of_class in matches.classes:
        for score, box_id in zip(of_class.truth_scores, of_class.truth_ids):
            if score < conf:
                misses.append(_Mistake(score, matches.truth[box_id]))
    return sorted(misses, key=lambda miss: (miss.score, -miss.box["area"]))


def _false_alarms(matches: Matches, conf: float) -> list[_Mistake]:
    """The highest score first."""
    alarms = []
    for of_class in matches.classes:
        for score, box_id, is_hit in zip(of_class.scores, of_class.ids, of_class.hits[0]):
            if score >= conf and not is_hit:
                alarms.append(_Mistake(score, matches.detections[box_id]))
    return sorted(alarms, key=lambda alarm: -alarm.score)


def _first_of_each_photo(mistakes: list[_Mistake], photos: list[int]) -> list[_Mistake]:
    by_photo: dict[int, _Mistake] = {}
    for mistake in mistakes:
        photo = photos[mistake.box["image_id"]]
        by_photo.setdefault(photo, mistake)
    return list(by_photo.values())[:MISTAKES_SHOWN]


def _tile(split: Split, mistake: _Mistake, verdict: str, colour: int) -> Tile:
    """A close view of one mistake, with the picture's true boxes in green."""
    picture = mistake.box["image_id"]
    path = split.paths[picture]
    size = split.sizes[picture]
    boxes = []
    for *corners, _label in split.truth[picture]:
        boxes.append((_as_fractions(corners, size), "", GREEN))
    x, y, width, height = mistake.box["bbox"]
    boxes.append((_as_fractions([x, y, x + width, y + height], size), "", colour))

    name = split.names[mistake.box["category_id"]]
    caption = f"{path.name}: {name}, {verdict} {mistake.score:.2f}"
    return Tile(path, caption, boxes, _close_view(mistake.box["bbox"], size))


def _as_fractions(corners: list[float], picture_size: tuple[int, int]) -> Edges:
    left, top, right, bottom = corners
    width, height = picture_size
    return left / width, top / height, right / width, bottom / height


def _close_view(box: list[float], picture_size: tuple[int, int]) -> Edges:
    """The part of a picture around a COCO box, in the shape of a sheet's cell."""
    x, y, width, height = box
    picture_width, picture_height = picture_size
    cell_width, cell_height = CELL
    aspect = cell_width / cell_height
    view_width = max(CLOSE_VIEW * width, CLOSE_VIEW * height * aspect, NARROWEST_VIEW * picture_width)
    left, right = _span(x + width / 2, view_width, picture_width)
    top, bottom = _span(y + height / 2, view_width / aspect, picture_height)
    return left, top, right, bottom


def _span(centre: float, length: float, side: int) -> tuple[float, float]:
    """The ends of a stretch of pixels as fractions of a picture's side, moved and cut so that it stays inside."""
    half = min(length / side, 1) / 2
    middle = min(max(centre / side, half), 1 - half)
    return middle - half, middle + half
