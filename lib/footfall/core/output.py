"""Rows on stdout."""

import sys
from collections.abc import Iterable
from itertools import chain

import pyarrow as pa

from footfall.core import engine

TERMINAL_ROWS = 200
ROWS_AT_ONCE = 30_000
# A spreadsheet would run a cell that starts with one of these, so text that does gets an apostrophe in front.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_IN_FORMULA, _IN_QUOTES = b"=+-@\t\r", b'",;\t\r\n'


def _marks_in(column: pa.ChunkedArray) -> set[int]:
    """The troublesome characters that its cells may hold. Searching a column is far quicker than testing each cell."""
    kind, marks = column.type, {*_IN_FORMULA, *_IN_QUOTES}
    if pa.types.is_string(kind):
        text = b"".join(chunk.buffers()[2] or b"" for chunk in column.chunks)
        return {mark for mark in marks if mark in text}
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return set() if is_number or pa.types.is_date(kind) or pa.types.is_timestamp(kind) else marks


def _cell(value: str, column: pa.ChunkedArray) -> str:
    """SQL for a column's cells, given its `value` as text."""
    if pa.types.is_decimal(column.type) and column.type.scale > 2:
        return rf"regexp_replace({value}, '(\.\d\d\d*?)0+$', '\1')"
    marks, cell = _marks_in(column), value
    # A list begins with its bracket. The cheap test spares most other cells a regular expression.
    if marks.intersection(_IN_FORMULA) and not pa.types.is_list(column.type):
        cell = rf"if(ascii({value}) <= ascii('@'), regexp_replace({value}, '{_FORMULA}', '''\1'), {value})"
    if tests := [f"contains({value}, '{chr(mark)}')" for mark in _IN_QUOTES if mark in marks]:
        cell = f"""if({" OR ".join(tests)}, '"' || replace({cell}, '"', '""') || '"', {cell})"""
    return cell


def csv_lines(rows: pa.Table) -> list[bytes]:
    """One for each row, without its end."""
    rows = rows.rename_columns([f"c{place}" for place in range(rows.num_columns)])
    cells = ", ',', ".join(map(_cell, rows.column_names, rows.columns))
    query = f"SELECT encode(concat({cells})) FROM (SELECT COLUMNS(*)::VARCHAR FROM rows)"
    lines = engine.evaluate(query, rows)[0].to_pylist()
    # A lone empty cell is quoted, or its row would be read as a blank line.
    return lines if rows.num_columns > 1 else [line or b'""' for line in lines]


def _lines(rows: pa.Table) -> bytes:
    return b"\n".join(csv_lines(rows)) + b"\n"


def _header(rows: pa.Table) -> pa.Table:
    """The names as a row. DuckDB makes it, since Arrow would import pandas, which is slow."""
    cells = ", ".join(f"$names[{place}]" for place in range(1, rows.num_columns + 1))
    return engine.evaluate(f"SELECT {cells}", rows.select([0]), names=rows.column_names)


def write_csv(tables: Iterable[pa.Table]) -> None:
    tables = iter(tables)
    if (first := next(tables, None)) is None:
        return
    parts = chain([_header(first)], engine.in_parts(chain([first], tables), ROWS_AT_ONCE))
    sys.stdout.flush()
    sys.stdout.buffer.writelines(engine.in_parallel(_lines, parts))
    sys.stdout.buffer.flush()


def print_rows(tables: Iterable[pa.Table]) -> None:
    if not sys.stdout.isatty():
        write_csv(tables)
    elif parts := list(tables):
        engine.connect().from_arrow(pa.concat_tables(parts)).show(max_rows=TERMINAL_ROWS)
