"""Event files of any format as Parquet, which is what the plan reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from footfall.core.text import blaming, check_encoding
from footfall.inputs import file_names, files, lines, tables
from footfall.inputs.date_order import Orders
from footfall.inputs.parquet import ENCRYPTED_MAGIC, MAGIC, Writer, open_parquet, write_batches
from footfall.inputs.times import TimeReader
from footfall.sessions.json_events import stage_json
from footfall.sessions.keys import SAMPLE_ROWS, Columns, read_keys
from footfall.sessions.rule import Rule

SLICE_ROWS = 250_000  # small enough to sort within the processor's cache


@dataclass
class EventFile:
    origin: Path
    parquet: Path
    chosen: list[str]
    rule: Rule
    columns: Columns
    is_output: bool = False  # if so, its last column is an earlier `session_id`, which is replaced
    orders: Orders | None = None  # of day and month, where rows that are no longer here settled them

    def _open(self, **options: Any) -> pq.ParquetFile:
        return open_parquet(self.parquet, self.origin, **options)

    @cached_property
    def times(self) -> TimeReader:
        def whole_column() -> Iterator[pa.ChunkedArray]:
            with self._open() as file:
                for batch in file.iter_batches(SLICE_ROWS, columns=self.chosen[1:2]):
                    yield pa.chunked_array(batch.columns)

        where = f"{self.origin}, column {self.chosen[1]!r}"
        return TimeReader(where, self.rule.zone, self.columns.date_order, whole_column, self.orders)

    @cached_property
    def metadata(self) -> pq.FileMetaData:
        with self._open() as file:
            return file.metadata

    @cached_property
    def schema(self) -> pa.Schema:
        with self._open(metadata=self.metadata) as file:
            schema = file.schema_arrow
        return schema.remove(len(schema) - 1) if self.is_output else schema

    @cached_property
    def group_rows(self) -> list[int]:
        return [self.metadata.row_group(group).num_rows for group in range(self.metadata.num_row_groups)]

    @cached_property
    def partitions(self) -> dict[str, str]:
        taken = {"session_id", *map(str.lower, self.schema.names)}
        return {name: value for name, value in partitions_of(self.origin).items() if name.lower() not in taken}

    def slices(self) -> Iterator[list[int]]:
        """Row groups in runs of about `SLICE_ROWS`."""
        run: list[int] = []
        for group, rows in enumerate(self.group_rows):
            if run and sum(self.group_rows[run[0] : group]) + rows > SLICE_ROWS:
                yield run
                run = []
            if rows:
                run.append(group)
        if run:
            yield run

    def keys(self, groups: list[int]) -> pa.Table:
        # Visitors that are stored as a dictionary are read as one. For the others that would be slower.
        group = self.metadata.row_group(groups[0])
        chunks = (group.column(place) for place in range(group.num_columns))
        coded = [
            chunk.path_in_schema
            for chunk in chunks
            if chunk.path_in_schema == self.chosen[0]
            and chunk.has_dictionary_page
            and chunk.total_uncompressed_size < 16 * chunk.num_values
        ]
        with (
            blaming(self.origin),
            self._open(metadata=self.metadata, read_dictionary=coded, pre_buffer=False) as file,
        ):
            rows = file.read_row_groups(groups, self.chosen, use_threads=False)
        is_padded = file_names.suffix_of(self.origin) in file_names.DELIMITED
        return read_keys(rows.select(self.chosen), self.times, sum(self.group_rows[: groups[0]]), is_padded)


def partitions_of(path: Path) -> dict[str, str]:
    """Columns that a partitioned data set keeps in its folders' names, as in `country=NO/part.parquet`."""
    found: dict[str, str] = {}
    for folder in path.parents:
        if not (match := re.fullmatch(r"(\w+)=(.*)", folder.name)):
            break
        found = {match[1]: unquote(match[2])} | found
    return found


def open_events(origin: Path, staged: Path, rule: Rule, columns: Columns) -> EventFile | None:
    """None for a file with nothing in it. Text is first written to `staged`."""

    def choose(names: list[str]) -> list[str]:
        return columns.choose(names, origin, rule.cuts_on_campaign)

    encoding, suffix, parquet = check_encoding(columns.encoding), file_names.suffix_of(origin), staged
    with blaming(origin):
        with files.open_bytes(origin) as stream:
            head = stream.read(1 << 16).removeprefix(lines.BOM).lstrip()
        if not head:
            return None
        if head.startswith(MAGIC) or _is_encrypted(head) or suffix in file_names.PARQUET:
            parquet = _stage_parquet(origin, staged)
        elif head.startswith(b"{") or suffix in file_names.JSON_LINES:
            stage_json(origin, staged, encoding, choose)
        elif layout := tables.layout_of(origin, columns.likely_names, encoding):
            choose(layout.columns)  # fails before the whole file is read
            _stage_table(layout, staged)
        else:
            return None
        with open_parquet(parquet, origin) as file:
            return EventFile(origin, parquet, choose(file.schema_arrow.names), rule, columns)


def _is_encrypted(head: bytes) -> bool:
    """A table's header may start with the same letters, as PARENT does. In Parquet a length or a page follows them."""
    return head.startswith(ENCRYPTED_MAGIC) and bool(re.search(rb"[\0\x15]", head[4:8]))


def _stage_parquet(origin: Path, staged: Path) -> Path:
    """The file itself, or a copy if its columns could not be lifted out of it byte for byte."""
    path = origin
    if file_names.codec_of(origin):
        path = staged.with_suffix(".unpacked")
        with files.open_bytes(origin) as stream:
            stream.download(str(path))
    with open_parquet(path, origin) as file:
        if not Writer.of(file.metadata).understates_chunks:
            return path
        write_batches(file.iter_batches(SLICE_ROWS), file.schema_arrow, staged)
    return staged


def _stage_table(layout: tables.Layout, staged: Path) -> None:
    """These columns go into the output as they are. Each gets a dictionary, or compression, only if it gains by it."""
    batches = tables.read_rows(layout)
    first = next(batches, layout.schema.empty_table())
    coded, codecs = [], {}
    for name in layout.columns:
        sample = first[name][:SAMPLE_ROWS]
        distinct = sample.unique()
        coded += [name] if 2 * len(distinct) < len(sample) else []
        text = distinct.buffers()[2] or b""
        codecs[name] = "none" if len(pa.compress(text, "snappy")) > 0.8 * len(text) > 0 else "snappy"
    options = {"use_dictionary": coded, "compression": codecs, "write_statistics": False}
    write_batches(chain([first], batches), layout.schema, staged, **options)
