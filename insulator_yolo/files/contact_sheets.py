"""Contact sheets: captioned pictures with boxes, on a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from insulator_yolo.files.pictures import read_picture

CELL, CAPTION = (400, 280), 20
COLOURS = ("#ff3b30", "#ffcc00", "#00c7ff", "#34c759", "#ff5ce1", "#ff9500", "#ffffff")
Corners = tuple[float, float, float, float]  # left, top, right and bottom, as fractions of the picture


@dataclass(frozen=True)
class Tile:
    """One cell. Each box is its corners, a label, and an index into `COLOURS`. `view` is the part to show."""

    path: Path
    caption: str
    boxes: Sequence[tuple[Corners, str, int]] = ()
    view: Corners = (0, 0, 1, 1)


def draw_sheet(tiles: Sequence[Tile], file: Path, columns: int = 4) -> None:
    """Save the tiles as one picture."""
    rows = max(-(-len(tiles) // columns), 1)
    sheet = Image.new("RGB", (columns * CELL[0], rows * (CELL[1] + CAPTION)), "#202020")
    for i, tile in enumerate(tiles):
        sheet.paste(_draw_tile(tile), (i % columns * CELL[0], i // columns * (CELL[1] + CAPTION)))
    file.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(file, quality=90)


def _draw_tile(tile: Tile) -> Image.Image:
    left, top, right, bottom = tile.view
    picture = read_picture(tile.path, at_least=round(CELL[1] / (bottom - top)))
    w, h = picture.size
    part = picture.crop((round(left * w), round(top * h), round(right * w), round(bottom * h)))
    picture = ImageOps.contain(part, (CELL[0] - 4, CELL[1]))
    font, draw = ImageFont.load_default(13), ImageDraw.Draw(picture)
    for (x1, y1, x2, y2), label, colour in tile.boxes:
        x1, x2 = ((x - left) / (right - left) * picture.width for x in (x1, x2))
        y1, y2 = ((y - top) / (bottom - top) * picture.height for y in (y1, y2))
        ink = COLOURS[colour % len(COLOURS)]
        draw.rectangle((x1, y1, x2, y2), outline=ink, width=2)
        draw.text((max(x1, 0), max(y1 - 15, 0)), label, ink, font, stroke_width=1, stroke_fill="black")
    cell = Image.new("RGB", (CELL[0], CELL[1] + CAPTION), "#202020")
    cell.paste(picture, (0, CAPTION))
    ImageDraw.Draw(cell).text((2, 3), tile.caption[-58:], "white", font)
    return cell
