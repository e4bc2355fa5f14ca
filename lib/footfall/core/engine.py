"""DuckDB connections, the package's SQL files, and work spread over cores."""

import glob
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")
Connection = duckdb.DuckDBPyConnection

# Each worker holds one block of input, so the cap bounds memory on large machines.
WORKERS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)
_idle: list[Connection] = []  # a connection takes longer to open than a small query to run


@cache
def _text_of(name: str) -> str:
    return (Path(__file__).parent.parent / f"{name}.sql").read_text(encoding="utf-8")


def filled(text: str, **fragments: object) -> str:
    """SQL with the given `$name` fragments filled in. Values from users go in as bound parameters."""
    code = re.sub(r"(?m)^ *--.*\n", "", text)  # a comment may name a fragment, which would spill out of it
    return Template(code).safe_substitute(fragments)


def sql(name: str, **fragments: object) -> str:
    """One of the package's SQL files, filled in."""
    return filled(_text_of(name), **fragments)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal_path(path: Path) -> str:
    """DuckDB reads every path as a glob."""
    return glob.escape(str(path))


def connect(spill: Path | None = None, **config: Any) -> Connection:
    """An in-memory connection that ignores the host's zone and downloads nothing."""
    config |= {"autoinstall_known_extensions": False, "temp_directory": str(spill or "")}
    connection = duckdb.connect(config=config)
    connection.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
    connection.execute("SET python_enable_replacements = false")  # or a query could name our variables as tables
    with suppress(duckdb.InvalidInputException):  # raised in a kernel without ipywidgets, which has no bar anyway
        connection.execute("SET enable_progress_bar = false")
    return connection


def evaluate(query: str, rows: pa.Table, **parameters: Any) -> pa.Table:
    """Run a query over `rows` on the calling thread alone.

    The order of the rows is kept, unless the query joins, groups or sorts them.
    """
    try:
        connection = _idle.pop()
    except IndexError:
        connection = connect(threads=1).execute(sql("core/macros"))
    connection.register("rows", rows.__arrow_c_stream__())
    try:
        return connection.sql(query, params=parameters or None).to_arrow_table()
    finally:
        connection.unregister("rows")
        _idle.append(connection)


def interruptibly(work: Callable[[], R], stop: Callable[[], object]) -> R:
    """Python sees no signal while an engine works. So `work` gets a thread, and an interrupt calls `stop`."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(work)
        try:
            while not answer.done():
                wait([answer], timeout=0.1)  # a signal that another thread received does not end a wait
        finally:
            while not answer.done():
                stop()
                wait([answer], timeout=0.2)
        return answer.result()


def in_parallel(work: Callable[[T], R], items: Iterable[T], workers: int = WORKERS) -> Iterator[R]:
    """`map` on threads, in order. Unlike `Executor.map`, it reads only a little ahead."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_parts(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """The same rows, `size` at a time. Planning a query takes as long as running it on thousands of rows."""
    waiting = None
    for rows in tables:
        waiting = pa.concat_tables([waiting, rows]) if waiting else rows
        while len(waiting) >= size:
            yield waiting[:size]
            waiting = waiting[size:]
    if waiting:
        yield waiting
