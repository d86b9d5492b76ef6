"""`work-orders.xlsx`: a row with pictures for each defect, and what was not inspected."""

import math
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from insulator_yolo.files.atomic import replacing
from insulator_yolo.inspection.decisions.defects import SEVERITIES
from insulator_yolo.inspection.handover.defects import Defect, in_work_order, storable
from insulator_yolo.inspection.records import OPEN

# Sizes are in pixels.
CLOSE, WIDE = "Close picture", "Wide picture"
DEFECT_COLUMNS = {
    "Severity": 90,
    "Tower": 90,
    "Defect": 100,
    "Place": 120,
    CLOSE: 160,
    WIDE: 240,
    "Note": 260,
    "State": 80,
    "Since": 90,
    "Latitude": 90,
    "Longitude": 100,
    "Position of": 110,
    "Sightings": 95,
    "Photo": 170,
    "Taken": 90,
    "Id": 140,
}
GAP_COLUMNS = {"Tower": 120, "File": 320, "Status": 120, "Reason": 600}
PICTURE_ROW_HEIGHT = 160
MAX_ROW_HEIGHT = 545  # Excel's
MARGIN = 4
LINE_HEIGHT = 20
LETTER_WIDTH = 7.5

PICTURE_DETAIL = 2  # stored pixels for each one shown, for print and for zooming in
JPEG_QUALITY = 85
A4 = 9
CELL_STYLE = {"valign": "top", "text_wrap": True, "bottom": 1, "bottom_color": "#BFBFBF"}


class Gap(NamedTuple):
    """A tower or a file that was not inspected, or not whole.

    Attributes:
        tower: Its name, or that of the file's tower, if there is one.
        file: Its path, or an empty one for a tower.
        status: Such as `no-photo` or `unreadable`.
        reason: What a pilot needs to know to fly it again.
    """

    tower: str
    file: str
    status: str
    reason: str


def write_workbook(
    target: Path, defects: Iterable[Defect], gaps: Iterable[Gap], severities: Sequence[str] = SEVERITIES
) -> None:
    """Write the work orders. Repaired and dismissed defects get a sheet of their own, so that no crew is sent to them.

    Args:
        target: The file, which is replaced in one step.
        defects: The confirmed ones.
        gaps: All that was not inspected.
        severities: The most urgent first.

    Raises:
        OSError: If the file cannot be replaced, as when Excel has it open on Windows.
    """
    ordered = in_work_order(defects, severities)
    closed = [defect for defect in ordered if defect.state != OPEN]
    with replacing(target) as draft, draft.open("wb") as stream, Workbook(stream, {"use_zip64": True}) as workbook:
        _add_defects(workbook, "Work orders", [defect for defect in ordered if defect.state == OPEN])
        sheet = _Sheet(workbook, "Not inspected", GAP_COLUMNS)
        for gap in gaps:
            sheet.add_row(dict(zip(GAP_COLUMNS, gap)))
        sheet.finish()
        if closed:
            _add_defects(workbook, "Closed", closed)


def _add_defects(workbook: Workbook, title: str, defects: list[Defect]) -> None:
    sheet = _Sheet(workbook, title, DEFECT_COLUMNS)
    for defect in defects:
        pictures = {heading: jpeg for heading, jpeg in {CLOSE: defect.close, WIDE: defect.wide}.items() if jpeg}
        sheet.add_row(defect.facts, PICTURE_ROW_HEIGHT if pictures else 0)
        for heading, jpeg in pictures.items():
            sheet.add_picture(heading, jpeg)
    sheet.finish()


class _Sheet:
    """A table with a fixed header, which prints one page wide."""

    def __init__(self, workbook: Workbook, title: str, widths: dict[str, int]) -> None:
        self._sheet: Worksheet = workbook.add_worksheet(title)
        self._widths = widths
        self._row = 0
        self._text = workbook.add_format(CELL_STYLE | {"num_format": "@"})  # which stays text when it is edited
        self._count = workbook.add_format(CELL_STYLE | {"align": "center"})
        self._degrees = workbook.add_format(CELL_STYLE | {"align": "left", "num_format": "0.000000"})
        header = workbook.add_format({"bold": True, "font_color": "white", "bg_color": "#1F3864"})
        for column, (heading, width) in enumerate(widths.items()):
            self._sheet.set_column_pixels(column, column, width)
            self._sheet.write_string(0, column, heading, header)

    def add_row(self, cells: dict, least_height: int = 0) -> None:
        self._row += 1
        lines = 1
        for column, (heading, width) in enumerate(self._widths.items()):
            value = cells.get(heading, "")
            if isinstance(value, str):
                self._write_text(column, value)
                lines = max(lines, _lines(value, width))
            else:
                style = self._count if heading == "Sightings" else self._degrees
                self._sheet.write_number(self._row, column, value, style)
        height = max(least_height, lines * LINE_HEIGHT + MARGIN)
        self._sheet.set_row_pixels(self._row, min(height, MAX_ROW_HEIGHT))

    def add_picture(self, heading: str, jpeg: bytes) -> None:
        """Put it wholly inside its cell, so that it is sorted and filtered with its row."""
        room = self._widths[heading] - 2 * MARGIN, PICTURE_ROW_HEIGHT - 2 * MARGIN
        picture = Image.open(BytesIO(jpeg))
        picture.thumbnail((PICTURE_DETAIL * room[0], PICTURE_DETAIL * room[1]))
        content = BytesIO()
        picture.save(content, "JPEG", quality=JPEG_QUALITY, dpi=(96, 96))
        scale = min(room[0] / picture.width, room[1] / picture.height)
        options = dict(image_data=content, description=heading, x_scale=scale, y_scale=scale)
        options |= dict(x_offset=MARGIN, y_offset=MARGIN, object_position=1)  # it moves and is hidden with its cell
        self._sheet.insert_image(self._row, list(self._widths).index(heading), "picture.jpg", options)

    def finish(self) -> None:
        if self._row:
            self._sheet.autofilter(0, 0, self._row, len(self._widths) - 1)
        self._sheet.freeze_panes(1, 0)
        self._sheet.repeat_rows(0)
        self._sheet.set_landscape()
        self._sheet.set_paper(A4)
        self._sheet.set_margins(left=0.3, right=0.3)
        self._sheet.fit_to_pages(1, 0)

    def _write_text(self, column: int, text: str) -> None:
        text = storable(text)
        if not text:
            self._sheet.write_blank(self._row, column, None, self._text)
        elif text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and write it unescaped
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:], self._text)
        else:
            self._sheet.write_string(self._row, column, text, self._text)


def _lines(text: str, width: int) -> int:
    """About how many lines a text takes in a column. A file cannot ask for its rows to be fitted."""
    return sum(max(1, math.ceil(len(line) * LETTER_WIDTH / width)) for line in text.splitlines())
