"""The sheets of an Excel workbook."""

import re
import warnings
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell

from insulator_yolo.inspection.inputs.lists.layer import MAX_COLUMNS, Layer, cell_text, check_size, sheet_layer

EXCEL_ROWS = 2**20
LEADING_ZEROS = re.compile(r"0{2,20}")  # a number format that shows 7 as 007


def read_workbook(file: Path) -> list[Layer]:
    """Read the visible sheets of an XLSX file, with the values that its formulas had when it was saved.

    Args:
        file: Whose unpacked size has been checked.

    Returns:
        A layer for each.
    """
    layers = []
    with (
        file.open("rb") as stream,
        warnings.catch_warnings(action="ignore"),  # about styles and extensions
        closing(load_workbook(stream, read_only=True, data_only=True, keep_links=False)) as workbook,
    ):
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs write wrong ones
                rows = _filled_rows(sheet.iter_rows(max_col=MAX_COLUMNS))
                layers.append(sheet_layer(sheet.title, rows))
    return layers


def _filled_rows(sheet: Iterable[tuple]) -> dict[int, list[str]]:
    """Those that hold something, all of one length."""
    rows = {}
    width = 0
    blank = None
    for number, cells in enumerate(sheet, 1):
        if number > EXCEL_ROWS:
            raise ValueError("it has more rows than Excel allows")
        if cells is blank:  # the gaps between rows are all one object, and there may be a million
            continue
        texts = {i: _shown(cell) for i, cell in enumerate(cells) if cell.value is not None}
        if any(texts.values()):
            rows[number] = texts
            width = max(width, max(texts) + 1)
            check_size(len(rows), width)
        else:
            blank = cells
    return {number: [texts.get(i, "") for i in range(width)] for number, texts in rows.items()}


def _shown(cell: ReadOnlyCell) -> str:
    text = cell_text(cell.value)
    if cell.data_type == "n" and text.isdigit() and LEADING_ZEROS.fullmatch(cell.number_format):
        return text.zfill(len(cell.number_format))
    return text
