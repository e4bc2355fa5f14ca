"""Stop a query when its caller is interrupted. Left alone, either engine would carry on to the end."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

import clickhouse_connect
from clickhouse_connect.driver.exceptions import ClickHouseError

from footfall.core.engine import interruptibly
from footfall.warehouse.nodes import EMBEDDED, Node

T = TypeVar("T")


class Stoppable:
    """The queries of one question. Send each with `settings()`, and make each call that blocks through `call`."""

    def __init__(self, node: Node) -> None:
        self._node, self._id, self._sent = node, uuid.uuid4().hex, 0

    def settings(self) -> dict[str, Any]:
        self._sent += 1
        return {} if self._node.name == EMBEDDED else {"query_id": f"{self._id}-{self._sent}"}

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        if self._node.name != EMBEDDED:
            return work(*arguments)
        # The embedded engine serves this process alone, so any other query is ours.
        return interruptibly(lambda: work(*arguments), lambda: self._kill("query_id != queryID()"))

    def stop_on_server(self) -> None:
        if self._node.name != EMBEDDED:
            self._kill(f"startsWith(query_id, '{self._id}')")

    def _kill(self, condition: str) -> None:
        # A user who may not do this is interrupted all the same.
        with suppress(ClickHouseError), closing(clickhouse_connect.get_client(**self._node.arguments)) as client:
            client.command(f"KILL QUERY WHERE {condition} ASYNC")


@contextmanager
def stoppable(node: Node) -> Iterator[Stoppable]:
    queries = Stoppable(node)
    try:
        yield queries
    except (KeyboardInterrupt, SystemExit):
        queries.stop_on_server()
        raise
