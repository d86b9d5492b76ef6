"""Contact sheets: captioned pictures with boxes, on a grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from insulator_yolo.files.pictures import read_picture

type Edges = tuple[float, float, float, float]  # left, top, right and bottom, as fractions of the picture

CELL = (400, 280)  # the room for one picture, in pixels
CELL_WIDTH, CELL_HEIGHT = CELL
GAP = 4
CAPTION_HEIGHT = 20
CAPTION_LETTERS = 58
TILE_HEIGHT = CAPTION_HEIGHT + CELL_HEIGHT
FONT_SIZE = 13
LABEL_HEIGHT = 15
BACKGROUND = "#202020"
COLOURS = ("#ff3b30", "#ffcc00", "#00c7ff", "#34c759", "#ff5ce1", "#ff9500", "#ffffff")


@dataclass(frozen=True)
class Tile:
    """One picture of a sheet.

    Attributes:
        path: The picture's file.
        caption: The text above it. A long one loses its start.
        boxes: For each box its edges, its label, and an index into `COLOURS`.
        view: The part of the picture to show.
    """

    path: Path
    caption: str
    boxes: Sequence[tuple[Edges, str, int]] = ()
    view: Edges = (0, 0, 1, 1)


def draw_sheet(tiles: Sequence[Tile], file: Path, columns: int = 4) -> None:
    """Save tiles as one picture.

    Args:
        tiles: The tiles, row by row.
        file: The picture to write. Its folder is made if it is missing.
        columns: How many tiles stand side by side.

    Raises:
        InputError: If a tile's picture cannot be read.
    """
    rows = math.ceil(len(tiles) / columns)
    size = columns * CELL_WIDTH, max(rows, 1) * TILE_HEIGHT
    sheet = Image.new("RGB", size, BACKGROUND)
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        place = column * CELL_WIDTH, row * TILE_HEIGHT
        sheet.paste(_draw_tile(tile), place)
    file.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(file, quality=90)


def _draw_tile(tile: Tile) -> Image.Image:
    font = ImageFont.load_default(FONT_SIZE)
    picture = _read_view(tile)
    draw = ImageDraw.Draw(picture)
    for edges, label, colour in tile.boxes:
        left, top, right, bottom = edges
        x1, y1 = _pixel_in_view(left, top, tile.view, picture)
        x2, y2 = _pixel_in_view(right, bottom, tile.view, picture)
        ink = COLOURS[colour % len(COLOURS)]
        draw.rectangle((x1, y1, x2, y2), outline=ink, width=2)
        label_place = max(x1, 0), max(y1 - LABEL_HEIGHT, 0)
        draw.text(label_place, label, ink, font, stroke_width=1, stroke_fill="black")

    captioned = Image.new("RGB", (CELL_WIDTH, TILE_HEIGHT), BACKGROUND)
    captioned.paste(picture, (0, CAPTION_HEIGHT))
    caption = tile.caption[-CAPTION_LETTERS:]
    ImageDraw.Draw(captioned).text((2, 3), caption, "white", font)
    return captioned


def _read_view(tile: Tile) -> Image.Image:
    """The part of a tile's picture that is shown, scaled to fit a cell."""
    left, top, right, bottom = tile.view
    height_needed = round(CELL_HEIGHT / (bottom - top))
    picture = read_picture(tile.path, at_least=height_needed)
    width, height = picture.size
    pixels = (
        round(left * width),
        round(top * height),
        round(right * width),
        round(bottom * height),
    )
    room = CELL_WIDTH - GAP, CELL_HEIGHT
    return ImageOps.contain(picture.crop(pixels), room)


def _pixel_in_view(x: float, y: float, view: Edges, shown: Image.Image) -> tuple[float, float]:
    """Where a point of the whole picture lies in the part that is shown."""
    left, top, right, bottom = view
    across = (x - left) / (right - left)
    down = (y - top) / (bottom - top)
    return across * shown.width, down * shown.height
