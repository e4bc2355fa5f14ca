"""Rows on stdout."""

import sys
from collections.abc import Iterable

import pyarrow as pa

from footfall import engine

TERMINAL_ROWS = 200
# A spreadsheet would run a cell that starts with one of these, so text that does gets an apostrophe in front.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def _cell(value: str, is_text: bool) -> str:
    if is_text:
        value = rf"regexp_replace({value}, '{_FORMULA}', '''\1')"
    quoted = f"""'"' || replace({value}, '"', '""') || '"'"""
    return rf"""coalesce(if(regexp_matches({value}, '[",;\t\r\n]'), {quoted}, {value}), '')"""


def _as_text(place: int, kind: pa.DataType) -> str:
    if pa.types.is_decimal(kind) and kind.scale > 2:
        return _cell(rf"regexp_replace(#{place}::VARCHAR, '(\.\d\d\d*?)0+$', '\1')", False)
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return _cell(f"#{place}::VARCHAR", not is_number)


def _lines(rows: pa.Table) -> bytes:
    cells = ", ".join(_as_text(place, kind) for place, kind in enumerate(rows.schema.types, 1))
    unnamed = rows.rename_columns([f"c{place}" for place in range(rows.num_columns)])
    # A lone empty cell is quoted, or its row would be read as a blank line.
    query = f"""SELECT coalesce(nullif(concat_ws(',', {cells}), ''), '""') || chr(10) FROM rows"""
    lines = engine.evaluate(query, unnamed)[0]
    return "".join(lines.to_pylist()).encode()


def write_csv(tables: Iterable[pa.Table]) -> None:
    sys.stdout.flush()
    for number, rows in enumerate(tables):
        if not number:
            sys.stdout.buffer.write(_lines(pa.table([[name] for name in rows.column_names], rows.column_names)))
        for start in range(0, len(rows), 100_000):
            sys.stdout.buffer.write(_lines(rows[start : start + 100_000]))
    sys.stdout.buffer.flush()


def print_rows(tables: Iterable[pa.Table]) -> None:
    if not sys.stdout.isatty():
        write_csv(tables)
    elif parts := list(tables):
        engine.connect().from_arrow(pa.concat_tables(parts)).show(max_rows=TERMINAL_ROWS)
