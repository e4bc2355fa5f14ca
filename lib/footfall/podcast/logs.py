"""Reading logs through the intake: what is new in them, and for a recount what earlier runs read."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.core.messages import Progress, say
from footfall.formats.catalogue import Format, Formats
from footfall.inputs import blocks, file_names, lines
from footfall.inputs.blocks import Block
from footfall.inputs.content import Content, Cursor, furthest_reached
from footfall.inputs.intake import Intake
from footfall.inputs.marks import Flags, Marks, among
from footfall.inputs.memory import Memory, Options, Source
from footfall.inputs.readings import Batch, Piece, Reading
from footfall.podcast.harvest import Harvest
from footfall.podcast.headers import HeaderReader, Headers, first_columns
from footfall.podcast.outcomes import Fault, Outcome, Sorted, Sorter
from footfall.workspace.folder import Workspace

BLOCK_BYTES, BLOCK_LINES = 30 << 20, 110_000
_CAUSES = {
    Fault.NO_TIME: "its access lines have no usable time. In a Caddyfile, remove `time_key` from the log's format.",
    Fault.NO_ADDRESS: "its access lines have no address, so listeners cannot be told apart. Log the client's address: "
    "in a Caddyfile, remove the log's `delete` filter.",
    Fault.RENAMED_KEYS: "its records lack a status or a size. Are its keys renamed? Caddy's are `ts`, `request`, "
    "`status` and `size`.",
    Fault.NO_RECORD: "none of its lines is whole.",
}


class Logs:
    def __init__(self, workspace: Workspace, memory: Memory) -> None:
        self._root, self._formats = workspace.root, Formats(workspace, "requests")
        self.intake = self.intake_on(memory)
        self.problems: dict[Path, str] = {}  # files that could not be read whole
        self.unusable: dict[Path, str] = {}  # and those in which no line can be counted
        self.waiting: list[str] = []  # the last lines that have no newline yet

    def intake_on(self, memory: Memory) -> Intake:
        asked = {"formats": self._formats.own}
        return Intake(memory, self._root, self._recognise, asked, is_editable=False, on_unreadable=self._leaving)

    def _recognise(self, content: Content, _settings: Options) -> Options | None:
        lines.require_newlines(content.path, content.opening, b"\r")
        if format := self._formats.of_lines(content):
            if format.says("columns are named after"):
                columns = first_columns(format, content.opening)
                if missing := format.lacks(columns.split(), "needs columns"):
                    raise InputError(f"{content.path} is {format.title}, but lacks the column {', '.join(missing)}.")
                return {"format": format.name, "columns": columns}
            return {"format": format.name}
        if content.is_small and b"\n" not in content.opening and b"\0" not in content.opening:
            return None  # its first line is still being written
        raise self._formats.refusal(content, "Is it another server's log, without user agents, or not UTF-8 text?")

    def formats_read(self) -> list[Format]:
        return [self._formats.by_name[name] for name in sorted({one["format"] for one in self.intake.changed.values()})]

    @contextmanager
    def _leaving(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            is_being_compressed = file_names.codec_of(path) and file_names.unpacked(path).exists()
            if isinstance(error, FileNotFoundError | BlockingIOError) or is_being_compressed:
                say(f"{path} is left for the next run: {error.strerror or 'it is still being compressed'}.")
            else:
                self.problems[path] = f"Cannot read all of {path}: {error.strerror or error}. The next run tries again."

    def read_new(self, sorter: Sorter, harvest: Harvest, counted_until_us: int = -1) -> None:
        """Lines up to `counted_until_us` are remembered, but not gathered."""

        def unread() -> Iterator[Block]:
            for reading in self.intake.readings():
                last = Piece(reading, 0, reading.start, False)
                with self._leaving(reading.path):
                    for block in blocks.from_lines(self.intake, reading, _block_bytes(reading.content)):
                        last = block.pieces[0]
                        yield block
                    if not last.is_last:
                        self.waiting.append(f"{reading.path.name}, line {last.cursor.records + 1}")

        faults: dict[Path, set[int]] = defaultdict(set)
        unparsed: dict[Path, int] = {}
        for batch, found in self.sifted(unread(), sorter, self.intake):
            marks = batch.marks
            is_wanted = marks.is_given & (marks.at_us > counted_until_us)
            harvest.add(found, marks, is_wanted)
            self.intake.accept(batch)
            is_unparsed = marks.is_given & (found.outcome == Outcome.UNPARSED)
            for piece, rows in batch.by_piece():
                new = is_wanted[rows]
                harvest.note_unparsed(piece.reading.source.number, found.at_us[rows][new], is_unparsed[rows][new])
                if not piece.reading.start.length:
                    seen = np.bincount(found.fault[rows][marks.is_given[rows]])
                    faults[piece.reading.path].update(np.flatnonzero(seen).tolist())
                    if (~marks.is_given[rows] & ~found.is_header[rows]).any():  # so it is a log that was counted before
                        faults[piece.reading.path].add(Fault.OTHER_RECORD)
                if is_unparsed[rows].any():
                    unparsed.setdefault(piece.reading.path, int(marks.record[rows][is_unparsed[rows]][0]))
        for path, seen_faults in faults.items():
            if cause := _CAUSES.get(Fault(min(seen_faults, default=Fault.NONE))):
                self.unusable[path] = f"{path} was not counted: {cause}"
        for path in [path for path in unparsed if not self.unusable][:5]:
            say(f"{path.name}, line {unparsed[path]}: the first new line there that could not be parsed.")

    def read_before(self, sources: Collection[Source], intake: Intake, found: set[int]) -> Iterator[Block]:
        """The lines that were read of some sources, where they are still to be had. Those are added to `found`."""
        for source in sources:
            path = self.intake.path_of(source)
            with suppress(OSError, InputError), path.open("rb") as file:
                content = Content(path, file)
                options = self._recognise(content, {})
                if not options or not furthest_reached(content, [source.cursor], hashes_all=False)[0]:
                    continue
                twin = Source(source.number, source.path)
                reading = Reading(content, twin, Cursor(), options, source.path, "", set(source.repeats))
                for (piece,), text in blocks.from_lines(intake, reading, BLOCK_BYTES):
                    unread = max(piece.cursor.records - source.cursor.records, 0)  # it may have grown since
                    cursor = replace(piece.cursor, records=piece.cursor.records - unread)
                    text = text[: len(text) - unread]
                    yield Block([piece._replace(length=len(text), cursor=cursor)], text)
                    if cursor.records == source.cursor.records:
                        found.add(source.number)
                        break

    def sifted(self, some: Iterable[Block], sorter: Sorter, intake: Intake) -> Iterator[tuple[Batch, Sorted]]:
        formats, header_reader = self._formats.by_name, HeaderReader()

        def sort(headed: tuple[Block, Headers]) -> tuple[Block, Sorted]:
            block, headers = headed
            return block, sorter.sort(block.lines, formats[block.format], headers)

        progress = Progress("Reading logs", "lines")
        headed = ((one, header_reader.read(one, formats[one.format])) for one in blocks.packed(some, BLOCK_BYTES))
        for block, found in engine.in_parallel(sort, headed):
            is_record = ~found.is_header & ~_have_known_ids(found, intake.memory)
            is_unique = found.has_id | _are_unique(found)
            yield intake.sift(block.pieces, found.written_us, found.mark, is_unique, is_record), found
            progress.add(len(is_record))


def _block_bytes(log: Content) -> int:
    """A block costs a fixed time, and memory for each line. So a long log of long lines gets larger ones."""
    is_long = log.status.st_size > 8 * engine.WORKERS * BLOCK_BYTES  # enough to keep the cores busy
    line_bytes = len(log.opening) // (log.opening.count(b"\n") + 1)
    return min(2 * BLOCK_BYTES if is_long else BLOCK_BYTES, BLOCK_LINES * max(line_bytes, 1))


def _have_known_ids(found: Sorted, memory: Memory) -> Flags:
    """Amazon may deliver a line twice, even within one file, where the intake takes equal lines as they come."""
    is_known = found.has_id.copy()
    if len(places := np.flatnonzero(found.has_id)):
        marks = Marks(found.written_us[places], found.mark[places], places, places, is_known[places])
        firsts = np.asarray(pc.index_in(marks.mark, pa.array(marks.mark))) == np.arange(len(marks))
        is_known[places[firsts]] = among(marks.mark[firsts], memory.sheets.overlapping(marks.spans()).mark)
    return is_known


def _are_unique(found: Sorted) -> Flags:
    """To the microsecond, no two requests share a mark. Nor to the millisecond, unless the log shows that some do."""
    to_the_microsecond, has_fraction = found.written_us % 1000 != 0, found.written_us % 1_000_000 != 0
    if to_the_microsecond.any() or not has_fraction.any():
        return has_fraction & to_the_microsecond.any()
    return has_fraction & (len(np.unique(found.mark[has_fraction])) == np.count_nonzero(has_fraction))
