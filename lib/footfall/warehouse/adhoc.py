"""A user's own query."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from clickhouse_connect.driver.client import Client

from footfall.core.engine import sql
from footfall.core.errors import InputError
from footfall.warehouse.answers import for_arrow
from footfall.warehouse.connection import Unreachable, Warehouse, WarehouseError, columns_of, connect, with_text
from footfall.warehouse.interrupts import Stoppable, stoppable
from footfall.warehouse.parser import literal
from footfall.workspace.folder import Workspace
from footfall.workspace.queries import no_such_table

# `final` makes count() right at once, while a redelivered row still waits for its merge.
_SETTINGS = {"final": 1, "session_timezone": "UTC"}

# These patterns read a statement as the engine itself has spelt it out: with no comments, and one way to quote.
_QUOTED = r"""'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"""
_NAME = r"(?:\w+|`(?:[^`\\]|\\.)*`)"
_SOURCE = (
    rf"(?:\bFROM|\bJOIN|,) (?P<table>{_NAME}(?:\.{_NAME})?)(?![\w.])"
    rf"(?P<call>\()?(?: AS {_NAME})?(?P<final> FINAL\b)?"
)
_SELECTS = re.compile(r"\(*(SELECT|WITH)\b")
_DESCRIBES = re.compile(r"\(*(SHOW|DESCRIBE|EXPLAIN|EXISTS|CHECK)\b")
_SHOWS_TABLES = re.compile(rf"SHOW TABLES(?P<filter> (?:NOT )?I?LIKE (?:{_QUOTED}))?")
_NO_TABLE = re.compile(r"Unknown table expression identifier '([^']+)'|(?:Table|Database) (\S+) does not exist")
_TABLE_FUNCTIONS = ("merge", "cluster", "clusterallreplicas", "remote", "remotesecure")


def stream(
    workspace: Workspace, query: str, parameters: dict[str, Any] | None = None, write: bool = False
) -> Iterator[pa.Table]:
    """The result in batches. There is at least one, so that the columns are known, unless no rows can come."""
    query = query.strip().rstrip(";")
    with connect(workspace) as warehouse:
        try:
            spelt = warehouse.value(f"SELECT formatQuerySingleLine{'OrNull' if write else ''}({literal(query)})") or ""
            if shows := _SHOWS_TABLES.fullmatch(spelt):  # the engine would look in `default`, where we keep nothing
                tables = sql("warehouse/tables")
                query = spelt = f"SELECT name FROM ({tables})" + (
                    f" WHERE name{shows['filter']}" if shows["filter"] else ""
                )
            saves = " INTO OUTFILE " in re.sub(_QUOTED, "", spelt)
            reads = not saves and (_SELECTS.match(spelt) or _DESCRIBES.match(spelt))
            if not (reads or write):
                raise InputError("This statement would change something. To run it, add --write, or write=True.")
            with warehouse.client() as client, stoppable(warehouse.nodes[0]) as queries:
                if reads:
                    yield from _read(warehouse, client, queries, query, spelt, parameters, write)
                else:
                    settings = warehouse.settings(client, **_SETTINGS) | queries.settings()
                    queries.call(lambda: client.command(query, parameters, settings=settings))
        except Unreachable:
            raise
        except (WarehouseError, pa.ArrowInvalid) as error:
            if missing := _NO_TABLE.search(str(error)):
                raise _no_such_table(workspace, warehouse, missing[1] or missing[2]) from None
            raise InputError(str(error)) from None


def _no_such_table(workspace: Workspace, warehouse: Warehouse, name: str) -> InputError:
    with warehouse.client() as client:
        tables = client.raw_query(sql("warehouse/tables"), fmt="TabSeparatedRaw").decode(errors="replace").splitlines()
    # A `_rep` table holds one shard's rows, so its `_dist` is the one to suggest.
    whole = [table for table in tables if not table.endswith("_rep")]
    return no_such_table(workspace, name.replace("`", ""), whole, "book.sql")


def _read(
    warehouse: Warehouse,
    client: Client,
    queries: Stoppable,
    query: str,
    spelt: str,
    parameters: dict[str, Any] | None,
    write: bool,
) -> Iterator[pa.Table]:
    selects = _SELECTS.match(spelt)
    final = client.server_settings["final"]
    if selects and final.readonly and final.value == "0":
        query = _with_final(warehouse, spelt)
    # At level 2 a SELECT may have its own settings and table functions. As a subquery it can be nothing but a SELECT.
    guard = {} if write or client.server_settings["readonly"].value != "0" else {"readonly": 2 if selects else 1}
    # For the rest of this connection, since the embedded engine cannot take `readonly` back after one statement.
    for name, value in warehouse.settings(client, **_SETTINGS, **guard).items():
        client.set_client_setting(name, value)
    if selects:
        query = for_arrow(
            query, queries.call(columns_of, client, query, parameters, queries.settings()), mends_text=True
        )
    with queries.call(client.raw_stream, query, parameters, queries.settings(), "ArrowStream") as response:
        reader = pa.ipc.open_stream(response)
        yield with_text(pa.Table.from_batches([], reader.schema))
        yield from (with_text(pa.table(batch)) for batch in reader)


def _with_final(warehouse: Warehouse, spelt: str) -> str:
    """A user with `readonly = 1` may not set `final`, so the word is put after each table that needs it."""
    tables = {name: row for row in warehouse.rows(sql("warehouse/final_tables")) for name in row["names"]}

    def mend(source: re.Match[str]) -> str:
        name = (source["table"] or "").replace("`", "")
        table = tables.get(name)
        if (table and table["is_view"]) or (source["call"] and name.lower() in _TABLE_FUNCTIONS):
            raise InputError(
                f"{name} cannot be read with FINAL by this user, so redelivered rows could count twice. "
                "Name the table itself, or put `final = 1 CHANGEABLE_IN_READONLY` in the user's settings."
            )
        return f"{source[0]} FINAL" if table and not (source["final"] or source["call"]) else source[0]

    return re.sub(f"{_QUOTED}|{_SOURCE}", mend, spelt)
