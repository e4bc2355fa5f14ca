"""A user's own query."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from footfall.errors import InputError
from footfall.warehouse.connection import Unreachable, WarehouseError, connect
from footfall.workspace import Workspace

# `final` makes count() right at once, while a redelivered row still waits for its merge.
_SETTINGS = {"final": 1, "session_timezone": "UTC", "output_format_arrow_string_as_string": 1}
_RETURNS_ROWS = re.compile(r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*(select|with|from|show|desc|explain|exists|check)")


def stream(workspace: Workspace, query: str, parameters: dict[str, Any] | None = None) -> Iterator[pa.Table]:
    """The result in batches. There is at least one, so that the columns are known, unless no rows can come."""
    query = query.strip().rstrip(";")
    with connect(workspace) as warehouse:
        try:
            with warehouse.client() as client:
                settings = warehouse.settings(client, **_SETTINGS)
                if not _RETURNS_ROWS.match(query):
                    client.command(query, parameters, settings=settings)
                    return
                with client.raw_stream(query, parameters, settings, "ArrowStream") as response:
                    reader = pa.ipc.open_stream(response)
                    yield pa.Table.from_batches([], reader.schema)
                    yield from map(pa.table, reader)
        except Unreachable:
            raise
        except (WarehouseError, pa.ArrowInvalid) as error:
            raise InputError(str(error)) from None
