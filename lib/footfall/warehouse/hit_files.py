"""Files of hits, as blocks of messages."""

import json
import shutil
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import engine
from footfall.core.messages import say
from footfall.core.text import decoding
from footfall.formats import column_map
from footfall.formats.catalogue import Format, Formats
from footfall.formats.mapped_rows import Mapper
from footfall.inputs import blocks, files, json_rows, lines, tables
from footfall.inputs.blocks import Block
from footfall.inputs.intake import Intake
from footfall.inputs.lines import LINE_LIMIT_BYTES
from footfall.inputs.marks import NO_TIME, Flags, Ints
from footfall.inputs.memory import Memory
from footfall.inputs.readings import Piece, Reading
from footfall.warehouse.hit_rows import Converter
from footfall.warehouse.recognition import Recogniser, column_map_in, is_parquet, is_whole
from footfall.workspace.folder import Workspace

BLOCK_BYTES = 48 << 20
BLOCK_ROWS = 50_000
CONVERTERS = min(engine.WORKERS, 3)  # each holds a block, and the warehouse keeps up with no more
LONG_LINE_BYTES = 100  # two equal lines of this length are no coincidence
_TIME = r'"UTCEventTime"\s*:\s*"(?P<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)'
_ADDRESS = (
    r"(?i)\b(?:\d{1,3}\.){3}\d{1,3}\b|\b(?:[\da-f]{1,4}:){4,7}[\da-f]{1,4}(?:::[\da-f:]*)?"
    r"|\b(?:[\da-f]{1,4}:)+:[\da-f:]*"
)
Rows = Callable[[], Iterator[pa.Table]]


class Messages(NamedTuple):
    """A block's lines as STG takes them, and what the intake knows each by."""

    pieces: list[Piece]
    raw: pa.Array
    at_us: Ints
    mark: Ints
    is_unique: Flags
    is_record: Flags


class HitFiles:
    def __init__(self, workspace: Workspace, memory: Memory) -> None:
        self._workspace, self._formats = workspace, Formats(workspace, "hits")
        settings = workspace.settings
        asked = {
            "encoding": settings.encoding if "encoding" in settings.model_fields_set else None,
            "date_order": settings.date_order,
            "zone": workspace.named_zone,
            "own formats": self._formats.own,
            "columns": json.dumps(settings.columns, sort_keys=True) if settings.columns else None,
        }
        self._recogniser = Recogniser(workspace, self._formats)
        given = {name: value for name, value in asked.items() if value}
        self.intake = Intake(memory, workspace.root, self._recogniser.options_for, given, is_editable=True)
        self.header_lines: dict[int, int] = {}  # by source
        self.has_waiting_lines = False
        self._described: set[tuple[str, ...]] = set()  # a year of daily files is described once

    def messages(self) -> Iterator[Messages]:
        """What the surveyed files hold past their cursors. Small files share a block."""
        return engine.in_parallel(_marked, blocks.packed(self._blocks(), BLOCK_BYTES), 1)

    def _blocks(self) -> Iterator[Block]:
        for reading in self.intake.readings():
            format, encoding = self._formats.by_name[reading.options["format"]], reading.options.get("encoding", "")
            with decoding(reading.path, encoding):
                if reading.options.get("shape", "").startswith("json"):
                    yield from blocks.from_rows(self.intake, reading, self._json(reading, format))
                elif not format.pattern or format.headerless_columns:
                    yield from blocks.from_rows(self.intake, reading, self._table(reading, format))
                elif encoding != "utf-8" or format.query().strip():
                    yield from blocks.from_rows(self.intake, reading, self._text(reading, format))
                else:
                    last = Piece(reading, 0, reading.start, False)
                    for block in blocks.from_lines(self.intake, reading, BLOCK_BYTES, is_whole):
                        last = block.pieces[0]
                        yield block
                    if not last.is_last:
                        self._name_waiting(reading, last.cursor.records + 1)

    def _name_waiting(self, reading: Reading, line: int) -> None:
        self.has_waiting_lines = True
        say(f"{reading.path.name}, line {line}: it is unfinished, and waits for the next load.")

    def _lines(self, reading: Reading, names_waiting: bool = False) -> Iterator[pa.Array]:
        count, is_finished = 0, False
        with files.open_bytes(reading.path) as stream:
            text = pa.transcoding_input_stream(stream, reading.options["encoding"], "utf-8")
            for data, is_last in lines.whole_lines(text, BLOCK_BYTES, is_whole):
                raw = _trimmed(lines.split(data))
                count, is_finished = count + len(raw), is_last
                yield raw
        if names_waiting and not is_finished:
            self._name_waiting(reading, count + 1)

    def _text(self, reading: Reading, format: Format) -> Iterator[pa.Array]:
        """All the lines of a file that has to be transcoded or converted."""

        def as_rows(raw: pa.Array) -> pa.Table:
            return engine.evaluate("SELECT try(decode(raw)) AS line FROM rows", pa.table({"raw": raw}))

        converter = None
        if format.query().strip():
            converter = self._converter(reading, format, lambda: map(as_rows, self._lines(reading)), ["line"])
        for raw in self._lines(reading, names_waiting=True):
            yield _or_as_it_came(converter.messages(as_rows(raw)), raw) if converter and len(raw) else raw

    def _json(self, reading: Reading, format: Format) -> Iterator[pa.Array]:
        with self._workspace.scratch("hits") as folder:
            if is_array := reading.options["shape"] == "json array":
                text = pa.transcoding_input_stream(reading.content.open(), reading.options["encoding"], "utf-8")
                with (folder / "array.json").open("wb") as copy:
                    shutil.copyfileobj(text, copy)

            def records(names_waiting: bool = False) -> Iterator[pa.Array]:
                if is_array:
                    return json_rows.array_records(folder / "array.json", reading.path)
                return filter(len, self._lines(reading, names_waiting))

            keys = json_rows.keys_of(records())
            converter = self._converter(reading, format, lambda: (json_rows.as_table(r, keys) for r in records()), keys)
            yield from engine.in_parallel(
                lambda raw: _or_as_it_came(converter.messages(json_rows.as_table(raw, keys)), raw),
                records(names_waiting=True),
                CONVERTERS,
            )

    def _converter(
        self, reading: Reading, format: Format, every_row: Rows, header: list[str], separator: str = ""
    ) -> Converter:
        path, options = reading.path, reading.options
        if not format.needs:
            converter = Converter(path, format, options, every_row, header, separator, bool(self._workspace.named_zone))
            converter.name_ignored_columns()
            return converter
        given = column_map_in(options)
        places = column_map.places_in(path, format, given, header, options.get("shape", "").startswith("json"))
        mapper = Mapper(path, format, places, every_row, is_delimited=bool(separator))
        if (described := (format.name, options["columns"], *header)) not in self._described:
            self._described.add(described)
            mapper.describe(given)
        return Converter(path, format, options, every_row, header, separator, prepare=mapper.fields)

    def _table(self, reading: Reading, format: Format) -> Iterator[pa.Array]:
        if not is_parquet(reading.content):
            yield from self._delimited(reading, format)
            return
        with self._recogniser.parquet(reading.content) as file:

            def every_row() -> Iterator[pa.Table]:
                return map(pa.table, file.iter_batches(BLOCK_ROWS))

            converter = self._converter(reading, format, every_row, file.schema_arrow.names)
            yield from engine.in_parallel(converter.messages, every_row(), CONVERTERS)

    def _delimited(self, reading: Reading, format: Format) -> Iterator[pa.Array]:
        """A row with too few or too many cells keeps its place, as its own text."""
        encoding = reading.options["encoding"]
        if reading.options.get("shape") == "headerless":
            layout = tables.Layout(reading.path, encoding, "\t", False, 0, format.headerless_columns)
        elif found := self._recogniser.layout(reading.content, reading.options):
            layout = found
        else:
            return
        self.header_lines[reading.source.number] = layout.header_line
        ragged: list[tuple[int, str]] = []

        def rows_of(on_ragged: Callable[[int, str], None] = lambda *_: None) -> Iterator[pa.Table]:
            for rows in engine.in_parts(tables.read_rows(layout, on_ragged), BLOCK_ROWS):
                cells = rows.columns if layout.is_quoted else map(tables.unquoted, rows.columns)
                yield pa.table(list(map(tables.trimmed, cells)), rows.column_names)

        converter, done = (
            self._converter(reading, format, rows_of, layout.columns, layout.separator),
            layout.header_line,
        )
        every_row = rows_of(lambda line, text: ragged.append((line, text.replace("\n", " "))))
        for hits in engine.in_parallel(converter.messages, every_row, CONVERTERS):
            parts = []
            while ragged and (before := max(ragged[0][0] - done - 1, 0)) <= len(hits):
                parts += [hits[:before], _masked(pa.array([ragged.pop(0)[1]], pa.binary()))]
                hits, done = hits[before:], done + before + 1
            done += len(hits)
            yield pa.concat_arrays([*parts, hits])
        yield _masked(pa.array([text for _, text in ragged], pa.binary()))


def _or_as_it_came(hits: pa.Array, raw: pa.Array) -> pa.Array:
    """A line of which the format makes nothing stays as it came, and is blank or a reject."""
    has_failed = pc.starts_with(hits, '{"WatchID":null')
    return pc.replace_with_mask(hits, has_failed, _masked(raw.filter(has_failed)))


def _masked(raw: pa.Array) -> pa.Array:
    """An export's addresses are not loaded, so its broken rows must not bring them in."""
    return pc.replace_substring_regex(raw, _ADDRESS, "(address)")


def _trimmed(raw: pa.Array) -> pa.Array:
    # Viewed as text without validation: the ASCII kernels work on bytes, and bad UTF-8 must reach STG as it came.
    raw = pc.ascii_rtrim(raw.view(pa.string()), " \t\r\n").view(pa.binary())
    if pc.starts_with(raw, lines.BOM).true_count:
        raw = pc.if_else(pc.starts_with(raw, lines.BOM), pc.binary_slice(raw, len(lines.BOM), 1 << 30), raw)
    return clipped(raw)


def clipped(raw: pa.Array) -> pa.Array:
    """Of a message past the limit, only enough is kept to show that it was."""
    is_huge = pc.greater(pc.binary_length(raw), LINE_LIMIT_BYTES + 1)
    return pc.binary_slice(raw, 0, LINE_LIMIT_BYTES + 1) if is_huge.true_count else raw


def marks_of(raw: pa.Array | pa.ChunkedArray) -> Ints:
    return np.asarray(engine.evaluate("SELECT hash(raw) FROM rows", pa.table({"raw": raw}))[0]).view(np.int64)


def _marked(block: Block) -> Messages:
    raw = _trimmed(block.lines)
    # The time only narrows the search for equal marks, so its offset does not matter.
    written = pc.struct_field(pc.extract_regex(raw, _TIME), "time").cast(pa.string())
    query = f"SELECT coalesce(epoch_us(try_cast(written AS TIMESTAMP)), {NO_TIME}) FROM rows"
    at_us = np.asarray(engine.evaluate(query, pa.table({"written": written}))[0], np.int64)
    length = np.asarray(pc.binary_length(raw))
    return Messages(block.pieces, raw, at_us, marks_of(raw), length >= LONG_LINE_BYTES, length > 0)
