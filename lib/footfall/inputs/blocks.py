"""Readings as blocks of lines. A large file is cut into several, and small files share one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from footfall.inputs import lines
from footfall.inputs.content import Tracker
from footfall.inputs.intake import Intake
from footfall.inputs.readings import Piece, Reading

PIECES_IN_BLOCK = 5_000


class Block(NamedTuple):
    pieces: list[Piece]  # of files in one format
    lines: pa.Array  # binary, each with its line ending

    @property
    def format(self) -> str:
        return self.pieces[0].reading.options["format"]


def from_lines(
    intake: Intake, reading: Reading, size: int, is_whole: Callable[[bytes], bool] = lambda _: False
) -> Iterator[Block]:
    """The unread lines of a file. A last line with no newline waits, unless `is_whole` vouches for it."""
    content, records = reading.content, reading.start.records
    tracker = Tracker(content, intake.is_editable)
    tracker.go_to(reading.start.length)
    owes_newline = not tracker.is_at_line_start
    if content.is_small or not content.codec:
        size = min(size, (len(content.opening) if content.codec else content.status.st_size) + 1)
    for data, is_last in lines.whole_lines(tracker.stream, size, is_whole, tracker.add):
        if content.was_truncated():
            raise BlockingIOError(0, "it was truncated while being read")
        text, owes_newline = lines.split(data)[int(owes_newline) :], False
        records += len(text)
        intake.note(reading.source, cursor := tracker.cursor(records))
        yield Block([Piece(reading, len(text), cursor, is_last)], text)


def from_rows(intake: Intake, reading: Reading, parts: Iterable[pa.Array]) -> Iterator[Block]:
    """The unread rows of a file that can only be read from its start. `parts` has all its rows, a line for each."""
    tracker = Tracker(reading.content, intake.is_editable)
    tracker.go_to()
    whole, records = tracker.cursor(), 0
    for part in parts:
        unread, records = part[max(reading.start.records - records, 0) :], records + len(part)
        if len(unread):
            yield Block([Piece(reading, len(unread), replace(whole, records=records, is_spent=False), False)], unread)
    intake.note(reading.source, cursor := replace(whole, records=records))
    yield Block([Piece(reading, 0, cursor, True)], pa.array([], pa.binary()))


def packed(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """Join small blocks of one format, up to about `size` bytes."""
    waiting: list[Block] = []
    filled = 0
    for block in blocks:
        if waiting and (filled + block.lines.nbytes > size or block.format != waiting[0].format):
            yield _joined(waiting)
            waiting, filled = [], 0
        waiting.append(block)
        filled += block.lines.nbytes
        if 2 * filled > size or len(waiting) == PIECES_IN_BLOCK:
            yield _joined(waiting)
            waiting, filled = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    return Block([piece for block in blocks for piece in block.pieces], pa.concat_arrays([b.lines for b in blocks]))
