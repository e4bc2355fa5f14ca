"""Questions about what a workspace has published, answered by DuckDB."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from footfall.core import engine
from footfall.core.errors import InputError, explain
from footfall.workspace import marts
from footfall.workspace.folder import Workspace

_LISTS_TABLES = re.compile(r"\b(show|information_schema|duckdb_\w+)\b")
_NO_TABLE = re.compile(r'Table with name "?([^\s"]+)"? does not exist')


def ask(workspace: Workspace, query: str, parameters: dict[str, Any], warehouse_tables: Collection[str]) -> pa.Table:
    with engine.connect() as connection:
        for name, folder in _folders(workspace).items():
            if name in query.lower() or _LISTS_TABLES.search(query.lower()):
                pattern = f"{engine.literal_path(folder)}/*.parquet"
                connection.read_parquet(pattern, union_by_name=True, hive_partitioning=False).create_view(name)

        def answer() -> pa.Table:
            rows = connection.sql(query, params=parameters or None)
            return pa.table({}) if rows is None else rows.to_arrow_table()

        try:
            return engine.interruptibly(answer, connection.interrupt)
        except duckdb.Error as error:
            if missing := _NO_TABLE.search(str(error)):
                raise no_such_table(workspace, missing[1], warehouse_tables, "book.query") from None
            raise explain(error) or InputError(str(error)) from None


def no_such_table(workspace: Workspace, name: str, warehouse_tables: Collection[str], asked: str) -> InputError:
    """Names the nearest table in either engine, and the call that reads it if that is not the one `asked`."""
    calls = dict.fromkeys(warehouse_tables, "book.sql") | dict.fromkeys(_folders(workspace), "book.query")
    spellings = {table.partition(".")[2]: table for table in warehouse_tables} | {table: table for table in calls}
    close = difflib.get_close_matches(name.lower(), spellings, n=1)
    if not close:
        own = ", ".join(table for table, call in calls.items() if call == asked)
        return InputError(f"There is no table {name!r}. The tables are: {own or 'none yet'}.")
    table = spellings[close[0]]
    advice = f"There is no table {name!r}{' here' * (table == name)}."
    advice += "" if table == name else f" Did you mean {table!r}?"
    if calls[table] == "book.sql" != asked:
        advice += f' It is in the warehouse: ask with book.sql("SELECT … FROM {table}").'
    elif calls[table] != asked:
        advice += f' It is a published table: ask with book.query("SELECT … FROM {table}")'
        advice += "." if table == "sessionised" else f", or print it with `footfall export {table}`."
    return InputError(advice)


def _folders(workspace: Workspace) -> dict[str, Path]:
    folders = {name: workspace.marts / name for name in marts.names(workspace)}
    return folders | ({"sessionised": workspace.sessionised} if any(workspace.sessionised.glob("*.parquet")) else {})
