"""The changed event files as Parquet. Small files that are alike are joined first, and so read as one."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.core.text import blaming, check_encoding
from footfall.inputs import file_names
from footfall.inputs.content import Content, Cursor, Tracker
from footfall.inputs.intake import Intake, UnknownFormat
from footfall.inputs.memory import Options
from footfall.inputs.parquet import MAGIC, open_parquet
from footfall.inputs.readings import Reading
from footfall.inputs.tables import plain
from footfall.sessions.keys import Columns
from footfall.sessions.rule import Rule
from footfall.sessions.sources import SLICE_ROWS, EventFile, open_events, partitions_of

SMALL_BYTES, GROUP_BYTES, GROUPS_WAITING = 1 << 20, 16 << 20, 16
_SLASHED_DATE = r"^\s*\d\d?[/-]\d\d?[/-]"
_plain = lru_cache(1 << 12)(plain)


class Member(NamedTuple):
    reading: Reading
    cursor: Cursor  # at its end, but without the number of rows
    data: bytes  # all of a small file


class Staged(NamedTuple):
    file: EventFile
    members: list[Member]
    rows: list[int]  # of each member, in the file's order


def options_of(content: Content, encoding: str) -> Options:
    return {"format": "events", "encoding": "utf-8" if content.opening.startswith(MAGIC) else check_encoding(encoding)}


class Stager:
    def __init__(self, work: Path, rule: Rule, columns: Columns) -> None:
        self._work, self._rule, self._columns = work, rule, columns
        self._likely = {plain(name) for name in columns.likely_names}

    def recognise(self, content: Content, settings: Options) -> Options:
        """A file that looks like events is taken, so that a fault in it stops the run. Any other must prove itself."""
        options = options_of(content, settings.get("encoding", "utf-8"))
        if not self._looks_like_events(content, options["encoding"]):
            try:
                self._open(content.path, self._work / "trial.in", options)
            except InputError as error:
                if file_names.is_data(content.path) and re.match(r"Cannot read|.* is not \S+ text", str(error)):
                    raise
                raise UnknownFormat(str(error)) from None
        return options

    def _looks_like_events(self, content: Content, encoding: str) -> bool:
        if content.opening.startswith(MAGIC):
            if content.codec:
                return True
            with blaming(content.path), open_parquet(content.path) as file:
                words = file.schema_arrow.names
        else:
            text = content.opening.decode(encoding, "ignore").replace("\0", "")
            is_table = file_names.is_data(content.path) or text.startswith("{")
            words = (word[0] for word in re.finditer(r'[^,;\t|"\r\n]+', text if is_table else ""))
        return any(_plain(word) in self._likely for word in words)

    def _open(self, path: Path, staged: Path, options: Options) -> EventFile | None:
        return open_events(path, staged, self._rule, replace(self._columns, encoding=options["encoding"]))

    def stage(self, intake: Intake) -> Iterator[Staged]:
        return chain.from_iterable(engine.in_parallel(self._stage, _groups(_members(intake))))

    def _place(self, member: Member, suffix: str) -> Path:
        return self._work / f"{member.reading.stamp}-{member.reading.source.number}{suffix}"

    def _stage(self, members: list[Member]) -> list[Staged]:
        if len(members) > 1:
            with suppress(InputError):  # alone, the file at fault is named
                if staged := self._joined(members):
                    return [staged]
            return self._stage(members[: len(members) // 2]) + self._stage(members[len(members) // 2 :])
        reading = members[0].reading
        file = self._open(reading.path, self._place(members[0], ".in"), reading.options)
        return [Staged(file, members, [file.metadata.num_rows])] if file and file.metadata.num_rows else []

    def _joined(self, members: list[Member]) -> Staged | None:
        """None unless the files together read just as each would alone."""
        first = members[0]
        joined = self._place(first, f".joined{file_names.suffix_of(first.reading.path)}")
        counts = _join_parquet(members, joined) if first.data.startswith(MAGIC) else _join_text(members, joined)
        file = self._open(joined, self._place(first, ".in"), first.reading.options)
        # A blank row, a title, or a line break within a cell makes for fewer rows than lines.
        if not file or not all(counts) or file.metadata.num_rows != sum(counts) or self._guesses_order(file):
            return None
        for groups in file.slices():
            file.keys(groups)
        file = replace(file, origin=first.reading.path)
        if not file.partitions:
            return Staged(file, members, counts)
        with open_parquet(file.parquet) as parquet:
            rows = parquet.read()
        for name in file.partitions:
            values = pa.array([partitions_of(member.reading.path)[name] for member in members])
            rows = rows.append_column(name, values.take(np.repeat(np.arange(len(members)), counts)))
        pq.write_table(rows, file.parquet, row_group_size=SLICE_ROWS)
        return Staged(replace(file), members, counts)

    def _guesses_order(self, file: EventFile) -> bool:
        """Whether 01/06/2026 is in June is for its own file to show."""
        if self._columns.date_order:
            return False
        texts = (part for part in file.times.whole_column() if "string" in str(part.type))
        return any(pc.any(pc.match_substring_regex(text.cast(pa.string()), _SLASHED_DATE)).as_py() for text in texts)


def _members(intake: Intake) -> Iterator[Member]:
    for reading in intake.readings():
        with blaming(reading.path):
            tracker = Tracker(reading.content, hashes_all=True)
            data = tracker.read(SMALL_BYTES)
            tracker.go_to()
        intake.note(reading.source, cursor := tracker.cursor())
        yield Member(reading, cursor, data if cursor.length == len(data) else b"")


def _shape_of(member: Member) -> tuple[object, ...] | None:
    """Equal for small files that can be joined."""
    path, encoding = member.reading.path, member.reading.options["encoding"]
    if not member.data or "\n".encode(encoding) != b"\n":
        return None
    if not member.data.startswith(MAGIC):
        columns: object = "JSON" if member.data.startswith(b"{") else member.reading.content.opening.splitlines()[0]
    elif member.reading.content.codec:
        return None
    else:
        with blaming(path), open_parquet(path) as file:
            if file.metadata.num_rows > SLICE_ROWS // 10:
                return None
            columns = file.schema_arrow.remove_metadata()
    return columns, encoding, file_names.suffix_of(path) in file_names.DELIMITED, *partitions_of(path)


def _groups(members: Iterable[Member]) -> Iterator[list[Member]]:
    waiting: dict[object, list[Member]] = {}
    waiting_bytes = 0
    for member in members:
        if shape := _shape_of(member):
            waiting.setdefault(shape, []).append(member)
            waiting_bytes += len(member.data)
        else:
            yield [member]
        if waiting_bytes > GROUP_BYTES or len(waiting) > GROUPS_WAITING:
            yield from waiting.values()
            waiting, waiting_bytes = {}, 0
    yield from waiting.values()


def _join_text(members: list[Member], joined: Path) -> list[int]:
    """Write the files under one header, and return the lines that each has beneath it."""
    header_lines, counts = int(not members[0].data.startswith(b"{")), []
    with joined.open("wb") as file:
        for number, member in enumerate(members):
            lines = member.data.rstrip(b"\r\n").splitlines(keepends=True)
            file.writelines([*lines[header_lines if number else 0 :], b"\n"])
            counts.append(len(lines) - header_lines)
    return counts


def _join_parquet(members: list[Member], joined: Path) -> list[int]:
    tables = []
    for member in members:
        with blaming(member.reading.path), open_parquet(member.reading.path) as file:
            tables.append(file.read(use_threads=False).replace_schema_metadata())
    pq.write_table(pa.concat_tables(tables).combine_chunks(), joined, row_group_size=SLICE_ROWS)
    return [len(table) for table in tables]
