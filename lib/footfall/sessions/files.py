"""Sessionise files: fold each slice into spans, join them, and write the rows back with their ids."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from footfall.core import atomic, engine
from footfall.core.errors import InputError
from footfall.core.messages import Progress, counted
from footfall.inputs import files
from footfall.inputs.parquet import Writer
from footfall.sessions import joining, slices, splice
from footfall.sessions.keys import Columns, make_room
from footfall.sessions.rule import ID_RECIPE, Rule
from footfall.sessions.slices import Slice
from footfall.sessions.sources import EventFile, open_events

MANIFEST = "_footfall.json"


@dataclass(frozen=True)
class Summary:
    rows: int
    visitors: int
    sessions: int
    rows_without_session: int  # they have no visitor, or no time

    def __str__(self) -> str:
        return (
            f"{counted(self.rows, 'row')}, {counted(self.visitors, 'visitor')}, {counted(self.sessions, 'session')}; "
            f"{counted(self.rows_without_session, 'row')} with no visitor or no time"
        )


def sessionise_files(
    sources: Iterable[files.Source],
    out: files.Source,
    rule: Rule,
    columns: Columns,
    sessions: files.Source | None = None,
) -> Summary:
    origins = files.find(sources)
    target, table = Path(out).expanduser().resolve(), Path(sessions).expanduser().resolve() if sessions else None
    _check_outputs(origins, target, table)
    target.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        work = stack.enter_context(atomic.scratch_beside(target))
        staged = {origin: work / f"{number}.in" for number, origin in enumerate(origins)}
        found = engine.in_parallel(lambda origin: open_events(origin, staged[origin], rule, columns), origins)
        events = [file for file in found if file]
        if not (rows := sum(file.metadata.num_rows for file in events)):
            raise InputError(f"There are no rows in {origins[0] if len(origins) == 1 else 'any of the input files'}.")
        parts = fold_files(events, [work / str(number) for number in range(len(events))], rule)
        every_part = list(chain.from_iterable(parts))
        visitors, found_sessions = slices.join_all(every_part, rule)
        if table:
            _write_sessions(every_part, stack.enter_context(atomic.new_file(table)), table.suffix, work)
        if _is_one_file(target):
            with atomic.replacing(target, draft := work / "out.draft"):
                _write_file(events, parts, draft, target.suffix, work)
        else:
            _write_folder(events, parts, work / "out")
            atomic.replace_folder(work / "out", target)
        with_session = sum(int(np.sum(part.spans()["events"].to_numpy())) for part in every_part)
    return Summary(rows, visitors, found_sessions, rows - with_session)


def fold_files(
    events: list[EventFile],
    stems: list[Path],
    rule: Rule,
    by_day: bool = False,
    on_keys: Callable[[int, int, pa.Table], None] = lambda *_: None,
) -> list[list[Slice]]:
    """`on_keys` is given each slice's file, first row and keys, so that nobody need read them again."""
    _keep_freed_memory()
    progress = Progress("Reading", "rows", sum(file.metadata.num_rows for file in events))

    def fold(task: tuple[int, list[int]]) -> Slice:
        number, groups = task
        file = events[number]
        group_rows = [file.group_rows[group] for group in groups]
        keys = file.keys(groups)
        on_keys(number, sum(file.group_rows[: groups[0]]), keys)
        part = slices.store(keys, group_rows, Path(f"{stems[number]}-{groups[0]}"), rule, by_day)
        progress.add(sum(group_rows))
        return part

    tasks = [(number, groups) for number, file in enumerate(events) for groups in file.slices()]
    parts: list[list[Slice]] = [[] for _ in events]
    for (number, _), part in zip(tasks, engine.in_parallel(fold, tasks), strict=True):
        parts[number].append(part)
    return parts


def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones, and does not ask the kernel for each array.

    That saves about a tenth of the time. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(30 << 20, np.uint8)


def write_parquet(events: list[EventFile], parts: list[list[Slice]], outs: list[Path]) -> None:
    """Write each file to its place in `outs`. Neighbours with the same place, which must be alike, are joined."""
    progress = Progress("Writing", "rows", sum(file.metadata.num_rows for file in events))

    def encode(task: tuple[EventFile, Slice]) -> list[bytes]:
        file, part = task
        constants = file.partitions.items()
        encoded = [
            splice.encode(
                pa.table({**{name: pa.repeat(value, len(ids)) for name, value in constants}, "session_id": ids})
            )
            for ids in part.ids()
        ]
        progress.add(sum(part.group_rows))
        return encoded

    tasks = [(file, part) for file, some in zip(events, parts, strict=True) for part in some]
    additions = chain.from_iterable(engine.in_parallel(encode, tasks))
    members: dict[Path, list[EventFile]] = {}
    for file, out in zip(events, outs, strict=True):
        members.setdefault(out, []).append(file)
    for out, alike in members.items():
        splice.splice([file.parquet for file in alike], additions, _schema_of(alike[0]), out, alike[0].is_output)


def _schema_of(file: EventFile) -> pa.Schema:
    schema, names = file.schema, make_room(file.schema.names)
    added = [pa.field(name, pa.string()) for name in [*file.partitions, "session_id"]]
    # pandas keeps its index and dtypes here, by name. A range index would be wrong once files are joined.
    metadata = {key: value for key, value in (schema.metadata or {}).items() if key in (b"pandas", b"geo")}
    kept = [field.with_name(name) for field, name in zip(schema, names, strict=True)]
    return pa.schema(kept + added, metadata if names == schema.names else None)


def _write_folder(events: list[EventFile], parts: list[list[Slice]], draft: Path) -> list[Path]:
    draft.mkdir()
    outs = [draft / f"{number:05}-{output_stem(file.origin)}.parquet" for number, file in enumerate(events)]
    write_parquet(events, parts, outs)
    (draft / MANIFEST).write_text(json.dumps([out.name for out in outs]), encoding="utf-8")
    return outs


def output_stem(origin: Path) -> str:
    return re.sub(r"[^\w-]+", "_", origin.name.partition(".")[0])[:50]


def _write_file(events: list[EventFile], parts: list[list[Slice]], draft: Path, suffix: str, work: Path) -> None:
    if suffix.lower() == ".csv":
        joining.join_as_csv(_write_folder(events, parts, work / "out"), draft, work)
    elif all(_are_alike(file, events[0]) for file in events):
        write_parquet(events, parts, [draft] * len(events))
    else:
        joining.join_as_parquet(_write_folder(events, parts, work / "out"), draft)


def _are_alike(one: EventFile, other: EventFile) -> bool:
    """Whether their bytes can stand under one footer."""
    return bool(
        one.metadata.schema.equals(other.metadata.schema)
        and _schema_of(one).equals(_schema_of(other))
        and Writer.of(one.metadata).is_read_like(Writer.of(other.metadata))
    )


def _write_sessions(parts: list[Slice], draft: Path, suffix: str, work: Path) -> None:
    with engine.connect(work / "spill", memory_limit="1GB") as connection:
        connection.register("spans", slices.all_spans(parts))
        query = engine.sql("sessions/session_table", session_id=ID_RECIPE)
        connection.execute(f"COPY ({query}) TO $draft (FORMAT {suffix.lower()[1:]})", {"draft": str(draft)})


def _is_one_file(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".csv")


def _check_outputs(origins: list[Path], target: Path, table: Path | None) -> None:
    if table and (not _is_one_file(table) or table.is_relative_to(target)):
        raise InputError("--sessions takes a .parquet or .csv file of its own, outside the --out folder.")
    for out in filter(None, (target, table)):
        if at_risk := [origin for origin in origins if _would_overwrite(out, origin)]:
            raise InputError(f"Writing {out} would overwrite the input {at_risk[0]}. Choose another path.")
        if out.exists() and out.is_dir() == _is_one_file(out):
            kind, wanted = ("folder", "file") if out.is_dir() else ("file", "folder")
            raise InputError(
                f"{out} is a {kind}, but its name asks for a {wanted}. Only .parquet and .csv name a file."
            )
    if target.is_dir() and (strangers := sorted(_strangers(target))):
        raise InputError(
            f"{target} holds files that footfall did not write, such as {strangers[0]}. Choose another folder."
        )


def _would_overwrite(out: Path, origin: Path) -> bool:
    return origin.resolve().is_relative_to(out) or (out.exists() and origin.samefile(out))


def _strangers(folder: Path) -> Iterator[str]:
    try:
        ours = {MANIFEST, ".DS_Store", *json.loads((folder / MANIFEST).read_bytes())}
    except (FileNotFoundError, ValueError, TypeError):
        ours = set()
    return (path.name for path in folder.iterdir() if path.name not in ours)
