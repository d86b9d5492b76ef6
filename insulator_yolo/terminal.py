"""Tables and lists on a terminal. Users' names and paths are never read as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

MAX_LISTED = 20
WIDTH_WHEN_PIPED = 200


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column is aligned left, and the others right.

    Args:
        header: The columns' titles.
        rows: The cells of each row.
    """
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column, title in enumerate(header):
        table.add_column(title, justify="right" if column else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = WIDTH_WHEN_PIPED
    console.print(table)


def show_list(title: str, lines: Sequence[str], rest: str) -> None:
    """Print the first lines of a list under its title and length. An empty list prints nothing.

    Args:
        title: What the list holds.
        lines: Its entries.
        rest: Where the user can find the entries past `MAX_LISTED`.
    """
    if not lines:
        return
    print(f"{title} ({len(lines)}):")
    for line in lines[:MAX_LISTED]:
        print(f"  {line}")
    unlisted = len(lines) - MAX_LISTED
    if unlisted > 0:
        print(f"  and {unlisted} more: {rest}")
