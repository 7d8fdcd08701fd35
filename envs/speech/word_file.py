"""Parses a word file: a plain list with any common separator, or a table with one column of words."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 16 * 2**20
MAX_LINES = 500_001  # the most words, and a header
MIN_TABLE_ROWS = 3  # fewer lines do not show whether a file has columns
TABLE_SUFFIXES = (".csv", ".tsv")
WORD_COLUMN_NAMES = frozenset({"word", "words", "term", "lemma", "token", "слово", "wort", "mot", "palabra"})
COLUMN_NAMES = WORD_COLUMN_NAMES | {"count", "counts", "frequency", "freq", "rank", "частота"}

_DELIMITERS = "\t;,"  # of columns, by priority: a comma may also be part of a number
_TOKEN = re.compile(r'[^\s,;，、；،"“”„«»]+')
_NUMBER = re.compile(r"[-+(]?\.?\d[\d.']*(e[-+]?\d+)?[%)]?")  # also a list item's "1." or "1)"
_ENCLOSED_WORD = re.compile(r"['‘](.+)['’]|([^.]+)[.。]")  # in single quotes, or before a full stop
_MARKUP_CHARACTER = re.compile(r"[\x00-\x1f#()*/:<=>\[\\\]`{|}]")
_BULLETS = frozenset("-–—*•")


class Line(NamedTuple):
    number: int  # in the file, from 1
    text: str  # in lower case
    tokens: list[str]


class AmbiguousLineError(ValueError):
    def __init__(self, line: Line, cause: str) -> None:
        super().__init__(f"line {line.number}, {line.text[:60]!r}, {cause}")


def read_word_file(path: Path) -> list[str]:
    """Return the words of a UTF-8 file in lower case. Raise `ValueError` if its layout is ambiguous."""
    text = _read_text(path)
    try:
        return _extract_words(_split_lines(text), path.suffix.lower() in TABLE_SUFFIXES)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"Cannot read the word list {path}: {error}") from None


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"The word list {path} is larger than {MAX_FILE_BYTES // 2**20} MiB")
    encoding_message = (
        f"The word list {path} is not UTF-8 text: save it again in that encoding (in Excel, as 'CSV UTF-8')"
    )
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(encoding_message) from error
    if "\0" in text:  # UTF-16 without a byte-order mark can also be valid UTF-8
        raise ValueError(encoding_message)
    return text


def _split_lines(text: str) -> list[Line]:
    """Return the lines that have tokens, without comments, Excel's `sep=` line and a JSON list's brackets."""
    text = text.lower().replace("\ufeff", "").rstrip()  # concatenated files have several byte-order marks
    if text.lstrip().startswith("[") and text.endswith("]"):
        text = text[:-1].replace("[", "", 1)
    lines = []
    for number, line_text in enumerate(text.splitlines(), 1):
        if not line_text.startswith(("# ", "sep=")) and (tokens := _TOKEN.findall(line_text)):
            lines.append(Line(number, line_text, tokens))
        if len(lines) > MAX_LINES:
            raise ValueError(f"it has more than {MAX_LINES:,} lines")
    return lines


def _extract_words(lines: list[Line], has_table_suffix: bool) -> list[str]:
    if not any(character.isalpha() for line in lines for character in line.text):
        return [token for line in lines for token in line.tokens]  # the alphabet is digits or symbols
    if (column := _select_named_column(lines)) is not None:
        _check_no_total_row(column)
        lines = column
    elif any(0 < len(_remove_numbers(line).tokens) < len(line.tokens) for line in lines):
        lines = _remove_number_columns(lines)
        _check_no_total_row(lines)
    elif has_table_suffix and _is_column_name(lines[0]):
        lines = lines[1:]
    else:
        _check_plain_list(lines)
    return [_clean_word(token, line) for line in lines for token in line.tokens if token not in _BULLETS]


def _is_column_name(line: Line) -> bool:
    return len(line.tokens) == 1 and line.tokens[0] in WORD_COLUMN_NAMES


def _find_delimiter(line: Line) -> str:
    return next((delimiter for delimiter in _DELIMITERS if delimiter in line.text), ",")


def _split_cells(line: Line, delimiter: str) -> list[str]:
    (cells,) = csv.reader([line.text], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _select_named_column(lines: list[Line]) -> list[Line] | None:
    """Return the rows reduced to their word column, or None unless a header names one among several."""
    header, *rows = lines
    if len(lines) < MIN_TABLE_ROWS or WORD_COLUMN_NAMES.isdisjoint(header.tokens):
        return None
    delimiter = _find_delimiter(header)
    names = _split_cells(header, delimiter)
    indices = [index for index, name in enumerate(names) if name in WORD_COLUMN_NAMES]
    if len(names) < 2 or not indices or _remove_numbers(header) != header:
        return None
    column = []
    for row in rows:
        cells = _split_cells(row, delimiter)
        if len(cells) != len(names):
            raise AmbiguousLineError(
                row, f"has {len(cells)} columns, and the header in line {header.number} has {len(names)}"
            )
        column.append(row._replace(tokens=_TOKEN.findall(cells[indices[0]])))
    return column


def _remove_numbers(line: Line) -> Line:
    tokens = [token for token in line.tokens if not _NUMBER.fullmatch(token)]
    return Line(line.number, line.text, tokens)


def _remove_number_columns(lines: list[Line]) -> list[Line]:
    """Reduce each row of a table of counts or ranks to its word. A first line of column names is dropped."""
    first_line = lines[0]
    if not COLUMN_NAMES.isdisjoint(first_line.tokens) and _remove_numbers(first_line) == first_line:
        lines = lines[1:]
    rows = [_remove_numbers(line) for line in lines]
    for line, row in zip(lines, rows, strict=True):
        if len(row.tokens) != 1 or row == line:
            raise AmbiguousLineError(
                line,
                "is not one word with its numbers, as each line of a list with numbers must be: "
                "delete the line or the numbers, or begin the file with a header that names a column 'word'",
            )
    return rows


def _check_no_total_row(rows: list[Line]) -> None:
    if rows[-1].tokens == ["total"]:
        raise AmbiguousLineError(rows[-1], "may be a row of totals: delete it, or move it up if it is a word")


def _check_plain_list(lines: list[Line]) -> None:
    """Raise if the file may have a header, a title or several columns, whose text would be read as words."""
    first_line, *other_lines = lines
    if other_lines and _is_column_name(first_line):
        raise AmbiguousLineError(first_line, "may be a header: delete it, or move it down if it is a word")
    if len(lines) < MIN_TABLE_ROWS or len(first_line.tokens) == 1:
        return
    delimiter = _find_delimiter(first_line)
    if delimiter not in first_line.text and all(len(line.tokens) == 1 for line in other_lines):
        raise AmbiguousLineError(first_line, "may be a title: delete it, or put each word on its own line")
    # Programs export rows of equal length, without the space that people type after a separator.
    is_exported = delimiter in first_line.text and f"{delimiter} " not in first_line.text
    if is_exported and len({len(_split_cells(line, delimiter)) for line in lines}) == 1:
        raise AmbiguousLineError(
            first_line,
            "begins a table with several columns of text: "
            "add a header that names one column 'word', or put each word on its own line",
        )


def _clean_word(token: str, line: Line) -> str:
    if match := _ENCLOSED_WORD.fullmatch(token):
        token = match[1] or match[2]
    if match := _MARKUP_CHARACTER.search(token):
        raise AmbiguousLineError(
            line, f"has {match[0]!r} in a word: delete it, or pass words as a list if it is a letter"
        )
    return token
