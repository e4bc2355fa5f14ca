"""Logs that name their columns in a header line. Files with different columns may share a block, or be joined."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from footfall.formats.catalogue import Format
from footfall.inputs.blocks import Block
from footfall.inputs.marks import Flags, Ints


class Headers(NamedTuple):
    """Of a block."""

    is_header: Flags  # for each line
    columns: list[str]  # each distinct list of names, with spaces between them
    columns_of_line: Ints  # a place in `columns`


def first_columns(format: Format, text: bytes) -> str:
    """The names in the text's first header, in lower case; or the format's usual ones."""
    found = re.search(rb"(?m)^%b(.*)" % re.escape(format.says("columns are named after").encode()), text)
    return " ".join(found[1].decode(errors="replace").split() if found else format.headerless_columns).lower()


class HeaderReader:
    """Must see a file's blocks in order, since a header holds until the next."""

    def __init__(self) -> None:
        self._latest: dict[int, str] = {}  # by source

    def read(self, block: Block, format: Format) -> Headers:
        is_header, places = np.zeros(len(block.lines), bool), np.zeros(len(block.lines), np.int64)
        if prefix := format.says("header lines start with"):
            is_header = np.asarray(pc.starts_with(block.lines, prefix))
        if not (naming := format.says("columns are named after")):
            return Headers(is_header, [], places)
        candidates = np.flatnonzero(is_header) if prefix else np.arange(len(block.lines))
        naming_rows = candidates[np.asarray(pc.starts_with(block.lines.take(candidates), naming), bool)]
        lines = block.lines.take(naming_rows).to_pylist()
        names = {line: first_columns(format, line) for line in set(lines)}
        distinct: dict[str, int] = {}
        start = 0
        for piece in block.pieces:
            source, end = piece.reading.source.number, start + piece.length
            columns = self._latest.get(source, piece.reading.options["columns"])
            for number in range(*np.searchsorted(naming_rows, [start, end])):
                places[start : naming_rows[number]] = distinct.setdefault(columns, len(distinct))
                start, columns = naming_rows[number], names[lines[number]]
            places[start:end] = distinct.setdefault(columns, len(distinct))
            self._latest[source], start = columns, end
        return Headers(is_header, list(distinct), places)
