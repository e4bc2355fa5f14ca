"""What passes between the intake and an input: a file to be read, its pieces, and which of their records are new."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from footfall.inputs.content import Content, Cursor
from footfall.inputs.marks import Marks, Sheet
from footfall.inputs.memory import Options, Source


@dataclass
class Reading:
    """One file's turn to be read. Its `content` is open until the next reading is asked for."""

    content: Content
    source: Source
    start: Cursor  # what to skip
    options: Options
    place: str  # its `Source.path`
    stamp: str
    believed: set[int] = field(default_factory=set)  # the sources that it repeats
    sheets: set[str] = field(default_factory=set)  # those with only its own marks

    @property
    def path(self) -> Path:
        return self.content.path


class Piece(NamedTuple):
    """Some records of one reading, which follow those of its piece before."""

    reading: Reading
    length: int  # in lines or rows
    cursor: Cursor  # after them
    is_last: bool  # nothing of the file is left, not even an unfinished line


class Batch(NamedTuple):
    pieces: list[Piece]
    marks: Marks  # `is_given` says which records are new
    sheets: list[Sheet]

    def by_piece(self) -> Iterator[tuple[Piece, slice]]:
        start = 0
        for piece in self.pieces:
            yield piece, slice(start, start + piece.length)
            start += piece.length
