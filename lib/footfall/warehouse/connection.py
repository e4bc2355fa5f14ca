"""A short connection to the warehouse, the same in every layout."""

import json
import re
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

import clickhouse_connect
import pyarrow as pa
from clickhouse_connect.driver.binding import format_str, quote_identifier
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError
from urllib3.exceptions import HTTPError

from footfall.core import atomic, temporary
from footfall.core.errors import FootfallError, InputError
from footfall.warehouse.answers import MEANING, for_arrow
from footfall.warehouse.interrupts import stoppable
from footfall.warehouse.nodes import EMBEDDED, Node, nodes_of
from footfall.warehouse.schema import Table
from footfall.workspace.folder import Workspace

READING = {"limit": 0, "load_balancing": "first_or_random", "max_query_size": 1 << 20}
WRITING = {
    # By default, INSERT … SELECT between Distributed tables ignores the target's shard key.
    "parallel_distributed_insert_select": 0,
    "distributed_foreground_insert": 1,
    "async_insert": 0,
    # Replicated tables would skip a rebuilt block as a retry. The ledger, not the server, guards against retries.
    "insert_deduplicate": 0,
    "deduplicate_insert": "disable",
    "deduplicate_insert_select": "disable",
    # A small site's file can span more than the default 100 days.
    "max_partitions_per_insert_block": 0,
    "mutations_sync": 2,
    "alter_sync": 2,
    "kill_throw_if_noop": 0,
    # A shard with no rows on a day must end with none.
    "allow_replace_partition_from_empty_source": 1,
}


class WarehouseError(FootfallError):
    """ClickHouse refused a statement."""


class Unreachable(WarehouseError):
    """A node did not answer."""


class Warehouse:
    def __init__(self, workspace: Workspace) -> None:
        self.nodes = nodes_of(workspace)
        self.name = ", ".join(sorted(node.name for node in self.nodes))
        self.cluster = workspace.settings.warehouse.cluster
        self.is_replicated = workspace.settings.warehouse.replicated and self.name != EMBEDDED
        self.loader: str = workspace.recall("id")
        # Embedded, the driver sets and restores each setting around each statement, so the usual ones are set once.
        self._standing = READING | WRITING | {"log_comment": self.loader} if self.name == EMBEDDED else {}
        self._clients: dict[tuple[int, str], Client] = {}
        self._columns: dict[str, dict[str, dict[str, str]]] = {}
        self._paused: list[Table] = []

    def close(self) -> None:
        with suppress(WarehouseError):
            for table in self._paused:
                self.run(f"SYSTEM START MERGES {table.rep}")
        for client in self._clients.values():
            client.close()

    @contextmanager
    def client(self, node: Node | None = None) -> Iterator[Client]:
        """This thread's client, with the driver's errors turned into ours."""
        node = node or self.nodes[0]
        try:
            if (key := (threading.get_ident(), node.name)) not in self._clients:
                self._clients[key] = _open(node)
                if self._standing:
                    self._clients[key].command(f"SET {_assignments(self._known(self._clients[key], self._standing))}")
            yield self._clients[key]
        except (ClickHouseError, HTTPError) as error:
            cause = re.sub(
                r"(?s)^.*?(?:DB::\w*Exception: |Caused by )|\(version .*|\(for url .*",
                "",
                node.without_secrets(str(error)),
            )
            if isinstance(error, OperationalError | HTTPError):
                raise Unreachable(
                    f"ClickHouse at {node.name} does not answer. Is it running? ({cause[:200]})"
                ) from None
            is_full = re.search("NOT_ENOUGH_SPACE|No space left|While checking access for disk", cause)
            advice = " Its disk seems to be full. Free some space, then run again." if is_full else ""
            raise WarehouseError(f"ClickHouse ({node.name}): {' '.join(cause.split())[:500]}{advice}") from None

    def settings(self, client: Client, **wanted: Any) -> dict[str, Any]:
        """Those that this server knows and lets this user change."""
        known = client.server_settings
        differing = {name: value for name, value in MEANING.items() if name in known and known[name].value != value}
        for name, value in differing.items():
            if known[name].readonly:
                raise WarehouseError(
                    f"This ClickHouse user has {name} = {known[name].value} and may not change it, so answers could "
                    f"be wrong. Put {name} = {value} in the user's settings."
                )
        wanted = differing | READING | wanted
        return self._known(client, {name: value for name, value in wanted.items() if self._standing.get(name) != value})

    def _known(self, client: Client, wanted: dict[str, Any]) -> dict[str, Any]:
        known = client.server_settings
        return {name: value for name, value in wanted.items() if name in known and not known[name].readonly}

    def table(
        self, query: str, node: Node | None = None, settings: dict[str, Any] | None = None, **values: Any
    ) -> pa.Table:
        with self.client(node) as client, stoppable(node or self.nodes[0]) as queries:
            parameters, settings = _used(query, values), self.settings(client, **settings or {})
            if self.name != EMBEDDED:  # a server may be of any release, with any profile
                columns = queries.call(columns_of, client, query, parameters, settings | queries.settings())
                query = for_arrow(query, columns)
            answer = queries.call(client.raw_query, query, parameters, settings | queries.settings(), "Arrow")
            return with_text(pa.ipc.open_file(answer).read_all())

    def rows(self, query: str, node: Node | None = None, **values: Any) -> list[dict[str, Any]]:
        return list(self.table(query, node, **values).to_pylist())

    def value(self, query: str, **values: Any) -> Any:
        return self.table(query, **values)[0][0].as_py()

    def run(
        self, statement: str, node: Node | None = None, settings: dict[str, Any] | None = None, **values: Any
    ) -> None:
        with self.client(node) as client:
            client.command(statement, _used(statement, values), settings=self._writing(client, settings or {}))

    def insert(self, table: Table, rows: pa.Table) -> None:
        if self.name == EMBEDDED:
            self._insert_embedded(table, rows)
        else:
            with self.client() as client:
                client.insert_arrow(table.dist, rows, settings=self._writing(client, {}))

    def _insert_embedded(self, table: Table, rows: pa.Table) -> None:
        """The driver would pass the rows through a named file in the temporary folder, where a kill would leave it."""
        with tempfile.TemporaryFile(dir=self.nodes[0].arguments["path"]) as file, self.client() as client:
            with pa.ipc.new_file(file, rows.schema) as writer:
                writer.write(rows)
            columns = ", ".join(map(quote_identifier, rows.column_names))
            source = f"FROM INFILE '{temporary.path_of(file)}' FORMAT Arrow"
            client.command(f"INSERT INTO {table.dist} ({columns}) {source}")

    def _writing(self, client: Client, extra: dict[str, Any]) -> dict[str, Any]:
        # The comment lets a later run find and stop what a killed one left running on the servers.
        return self.settings(client, **WRITING | extra, log_comment=self.loader)

    def pause_merges(self, tables: Iterable[Table]) -> None:
        """Embedded, a merge would take the load's cores. The pause ends with the connection."""
        self._paused = list(tables) if self.name == EMBEDDED else []
        for table in self._paused:
            self.run(f"SYSTEM STOP MERGES {table.rep}")

    @cached_property
    def shard_weights(self) -> list[int]:
        query = "SELECT DISTINCT shard_num, shard_weight FROM system.clusters WHERE cluster = {name:String} ORDER BY 1"
        if weights := [row["shard_weight"] for row in self.rows(query, name=self.cluster)]:
            return weights
        raise InputError(
            f"{self.nodes[0].name} knows no cluster {self.cluster!r}. Set `warehouse.cluster` to its name."
        )

    def columns(self, node: Node | None = None) -> dict[str, dict[str, str]]:
        """The types of the columns that each table has on a node."""
        query = """
            SELECT concat(database, '.', table) AS table, name, type FROM system.columns
            WHERE database IN ('stg', 'ods', 'dds', 'ops') ORDER BY table, position
        """
        node = node or self.nodes[0]
        if node.name not in self._columns:
            found: dict[str, dict[str, str]] = {}
            for row in self.rows(query, node):
                found.setdefault(row["table"], {})[row["name"]] = row["type"]
            self._columns[node.name] = found
        return self._columns[node.name]

    def forget_columns(self) -> None:
        self._columns.clear()

    def has(self, table: Table) -> bool:
        self._confirm_visible([table], self.nodes[0])
        return table.dist in self.columns()

    def _confirm_visible(self, tables: Iterable[Table], node: Node) -> None:
        """To a user without a grant on them, tables look absent. Asked about one by name, the server says which."""
        seen = {name.partition(".")[0] for name in self.columns(node)}
        for table in {table.database: table for table in tables if table.database not in seen}.values():
            with self.client(node) as client:
                client.command(f"EXISTS TABLE {table.dist}")

    def breaches(self, tables: Iterable[Table], node: Node) -> list[dict[str, str]]:
        """Where a node's columns differ from the declared ones."""
        tables, found = list(tables), self.columns(node)
        self._confirm_visible(tables, node)
        return [
            {"node": node.name, "table": name, "column": column, "expected": expected, "actual": actual}
            for table in tables
            for name in (table.rep, table.dist)
            for column in (table.columns | found[name] if name in found else ["*"])
            if (expected := table.columns.get(column, "absent") if name in found else "a table")
            != (actual := found.get(name, {}).get(column, "absent"))
        ]


def _assignments(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {format_str(str(value))}" for name, value in settings.items())


def _open(node: Node) -> Client:
    client = clickhouse_connect.get_client(**node.arguments)
    # A profile's limit also cuts the driver's list of settings short, and we send only those that are on it.
    if node.name != EMBEDDED and client.command("SELECT count() FROM system.settings") != len(client.server_settings):
        client.close()
        raise WarehouseError(f"This user's answers from {node.name} are cut short. Put limit = 0 in its settings.")
    return client


def columns_of(
    client: Client, query: str, parameters: dict[str, Any] | None, settings: dict[str, Any] | None = None
) -> list[tuple[str, str]]:
    """The names and types that a SELECT would give. The engine refuses any other statement here."""
    lines = client.raw_query(f"DESCRIBE (\n{query}\n)", parameters, settings, "JSONEachRow").splitlines()
    return [(column["name"], column["type"]) for column in map(json.loads, lines)]


def with_text(rows: pa.Table) -> pa.Table:
    """Some profiles send strings as bytes. ClickHouse has one type for both."""

    def text(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_list(kind):
            return pa.list_(kind.value_field.with_type(text(kind.value_type)))
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(text(field.type)) for field in kind])
        if pa.types.is_map(kind):
            return pa.map_(text(kind.key_type), kind.item_field.with_type(text(kind.item_type)))
        return pa.string() if pa.types.is_binary(kind) else kind

    wanted = pa.schema([field.with_type(text(field.type)) for field in rows.schema])
    return rows if wanted == rows.schema else rows.cast(wanted, safe=False)


def _used(query: str, values: dict[str, Any]) -> dict[str, Any] | None:
    # With parameters that the query does not name, the driver would treat every % as a placeholder.
    return {name: value for name, value in values.items() if f"{{{name}:" in query} or None


class _Holder(ExitStack):
    """Keeps the embedded engine running from its first use until `close`, and with it the lock on it.

    Opening it takes a second for each year that it stores. A run's kernel turns this on. A user's must not, or an open
    notebook would block the runs.
    """

    is_on = False
    is_holding = False

    def hold(self, workspace: Workspace) -> None:
        if self.is_on and not self.is_holding:
            self.is_holding = True
            self.enter_context(connect(workspace)).run("SELECT 1")


HOLDER = _Holder()


@contextmanager
def connect(workspace: Workspace, is_writer: bool = False) -> Iterator[Warehouse]:
    """Writers take turns. So do readers of the embedded warehouse, which one process holds at a time."""
    warehouse, known = Warehouse(workspace), workspace.recall("warehouse")
    if known not in (None, warehouse.name) and not workspace.settings.warehouse.switch:
        raise InputError(
            f"This workspace uses {known}, but FOOTFALL_CLICKHOUSE_URL now leads to {warehouse.name}. "
            "Correct the variable, or set `warehouse.switch: true` for one run to move over."
        )
    with ExitStack() as stack:
        if is_writer or warehouse.name == EMBEDDED:
            stack.enter_context(workspace.lock("warehouse"))
        if warehouse.name == EMBEDDED:
            atomic.private_folder(workspace.warehouse)
            HOLDER.hold(workspace)
        stack.callback(warehouse.close)
        if is_writer and warehouse.name == EMBEDDED:
            # Merged and expired parts are deleted after half a minute, which a connection here seldom lasts.
            warehouse.columns()  # waits until the tables are open
            warehouse.run("SYSTEM START CLEANUP")
        if is_writer and known != warehouse.name:
            warehouse.run("SELECT 1")
            workspace.remember(warehouse=warehouse.name)
        try:
            yield warehouse
        except InputError:
            if is_writer and not known:
                _forget_if_empty(workspace, warehouse)
            raise


def _forget_if_empty(workspace: Workspace, warehouse: Warehouse) -> None:
    """After a refusal, or else every later run would expect hits."""
    with suppress(FootfallError):
        if not warehouse.columns() or not warehouse.rows("SELECT 1 FROM ods.event_dist LIMIT 1"):
            workspace.remember(warehouse=None)
