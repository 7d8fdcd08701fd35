"""Tables as Markdown. Names come from users, so they are escaped."""

import re

from predictive_agent.baselines.reporting.tables import LABEL_COLUMN_COUNT, Table

# "<" before a space and "_" within a word are not markup.
MARKUP_PATTERN = re.compile(r"([\\`*|\[\]&~$]|<(?! )|(?<!\w)_|_(?!\w))")
MIN_COLUMN_WIDTH = 3


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with its markup characters escaped."""
    return MARKUP_PATTERN.sub(r"\\\1", " ".join(text.split()))


def format_markdown_table(table: Table) -> str:
    """Return the table under its title, padded so that it also reads well in a terminal."""
    columns = []
    for index, raw_cells in enumerate(zip(table.columns, *table.rows, strict=True)):
        cells = [escape_markdown(cell) for cell in raw_cells]
        width = max(MIN_COLUMN_WIDTH, *map(len, cells))
        if index < LABEL_COLUMN_COUNT:
            cells = [cell.ljust(width) for cell in cells]
            cells.insert(1, "-" * width)
        else:
            cells = [cell.rjust(width) for cell in cells]
            cells.insert(1, "-" * (width - 1) + ":")
        columns.append(cells)
    lines = (f"| {' | '.join(row)} |\n" for row in zip(*columns, strict=True))
    return f"## {escape_markdown(table.title)}\n\n" + "".join(lines)
