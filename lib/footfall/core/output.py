"""Rows on stdout."""

import sys
from collections.abc import Iterable, Iterator

import pyarrow as pa

from footfall.core import engine

TERMINAL_ROWS = 200
# A spreadsheet would run a cell that starts with one of these, so text that does gets an apostrophe in front.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def _cell(place: int, kind: pa.DataType) -> str:
    value = f"#{place}::VARCHAR"
    if pa.types.is_decimal(kind) and kind.scale > 2:
        value = rf"regexp_replace({value}, '(\.\d\d\d*?)0+$', '\1')"
    elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
        # The cheap tests spare most cells a regular expression.
        may_run = f"(ascii({value}) <= 45 OR ascii({value}) IN (61, 64)) AND {value} <> ''"
        needs_quotes = " OR ".join(f"contains({value}, chr({ord(mark)}))" for mark in '",;\t\r\n')
        value = rf"if({may_run}, regexp_replace({value}, '{_FORMULA}', '''\1'), {value})"
        value = f"""if({needs_quotes}, '"' || replace({value}, '"', '""') || '"', {value})"""
    return f"coalesce({value}, '')"


def csv_lines(rows: pa.Table) -> list[bytes]:
    """One for each row, without its end."""
    cells = ", ".join(_cell(place, kind) for place, kind in enumerate(rows.schema.types, 1))
    unnamed = rows.rename_columns([f"c{place}" for place in range(rows.num_columns)])
    lines = engine.evaluate(f"SELECT encode(concat_ws(',', {cells})) FROM rows", unnamed)[0].to_pylist()
    # A lone empty cell is quoted, or its row would be read as a blank line.
    return lines if rows.num_columns > 1 else [line or b'""' for line in lines]


def _lines(rows: pa.Table) -> bytes:
    return b"\n".join(csv_lines(rows)) + b"\n"


def _header(rows: pa.Table) -> pa.Table:
    """The names as a row. DuckDB makes it, since Arrow would import pandas, which is slow."""
    cells = ", ".join(f"$names[{place}]" for place in range(1, rows.num_columns + 1))
    return engine.evaluate(f"SELECT {cells}", rows.select([0]), names=rows.column_names)


def write_csv(tables: Iterable[pa.Table]) -> None:
    def parts() -> Iterator[pa.Table]:
        for number, rows in enumerate(tables):
            if not number:
                yield _header(rows)
            yield from (rows[start : start + 50_000] for start in range(0, len(rows), 50_000))

    sys.stdout.flush()
    sys.stdout.buffer.writelines(engine.in_parallel(_lines, parts()))
    sys.stdout.buffer.flush()


def print_rows(tables: Iterable[pa.Table]) -> None:
    if not sys.stdout.isatty():
        write_csv(tables)
    elif parts := list(tables):
        engine.connect().from_arrow(pa.concat_tables(parts)).show(max_rows=TERMINAL_ROWS)
