"""Tables and lists on a terminal. Users' names and paths are never read as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

MOST_LISTED = 20


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for i, title in enumerate(header):
        table.add_column(title, justify="right" if i else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def show_list(title: str, lines: Sequence[str], rest: str) -> None:
    if lines:
        print(f"{title} ({len(lines)}):", *(f"  {line}" for line in lines[:MOST_LISTED]), sep="\n")
    if len(lines) > MOST_LISTED:
        print(f"  and {len(lines) - MOST_LISTED} more: {rest}")
