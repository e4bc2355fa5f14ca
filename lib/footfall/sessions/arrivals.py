"""Which rows of the changed event files are new."""

import uuid
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from footfall.core.errors import InputError
from footfall.core.text import blaming
from footfall.formats import forgotten
from footfall.inputs.intake import Intake
from footfall.inputs.marks import Flags
from footfall.inputs.parquet import open_parquet
from footfall.inputs.readings import Piece
from footfall.sessions.entries import Entry, Unfolded
from footfall.sessions.files import output_stem
from footfall.sessions.row_marks import mark_rows
from footfall.sessions.sources import EventFile
from footfall.sessions.staging import Staged


def take_in(intake: Intake, staged: Staged, work: Path, digests: Collection[str]) -> Unfolded | None:
    """The rows of a staged file that no file gave before, but for those of the visitors with these digests."""
    file, start, tickets = staged.file, 0, []
    is_new = np.zeros(file.metadata.num_rows, bool)
    theirs = rows_of_visitors(file, digests)
    is_record = ~is_new if theirs is None else ~theirs
    members = zip(staged.members, staged.rows, strict=True)
    is_unread = np.concatenate([np.arange(rows) >= member.reading.start.records for member, rows in members])
    for marked in mark_rows(file, file.schema.names):
        end = start + len(marked.mark)
        unread, pieces = np.flatnonzero(is_unread[start:end]), list(_pieces(staged, start, end))
        if pieces:
            at_us, mark, is_unique = marked.at_us[unread], marked.mark[unread], marked.is_unique[unread]
            batch = intake.sift(pieces, at_us, mark, is_unique, is_record[start + unread])
            intake.accept(batch)
            is_new[start + unread] = batch.marks.is_given
            tickets.append(batch.marks.tickets()[batch.marks.is_given])
        start = end
    _check_unmoved(staged)
    if not is_new.any():
        return None
    name = f"{output_stem(file.origin)}-{uuid.uuid4().hex[:8]}"
    entry = Entry(name, file.origin.name, [*file.schema.names, *file.partitions], file.times.orders)
    if theirs is not None or not is_new.all():
        file = rewritten(file, is_new, work)
    return Unfolded(entry, file, np.concatenate(tickets))


def rows_of_visitors(file: EventFile, digests: Collection[str]) -> Flags | None:
    """None if the file holds none of their ids. A column's dictionary may hold one that no row has."""
    parts, is_held = [], False
    for groups in file.slices() if digests else ():
        visitor = file.keys(groups)["visitor"].combine_chunks()
        is_listed = forgotten.are_among(visitor.dictionary, digests)
        parts.append(np.append(is_listed, False)[visitor.indices.fill_null(-1).to_numpy()])
        is_held |= bool(is_listed.any())
    return np.concatenate(parts) if is_held else None


def _pieces(staged: Staged, start: int, end: int) -> Iterator[Piece]:
    """The unread rows among those of a staged file from `start` to `end`, by the file that they came from."""
    before = 0
    for member, rows in zip(staged.members, staged.rows, strict=True):
        if before < end and start < before + rows:
            last, known = min(end - before, rows), member.reading.start.records
            cursor = replace(member.cursor, records=last, is_spent=last == rows)
            if last > known or last == rows:
                yield Piece(member.reading, max(last - max(start - before, known), 0), cursor, last == rows)
        before += rows


def _check_unmoved(staged: Staged) -> None:
    """A file is opened once to be known and again to be read. It may grow in between, but not be another."""
    for member in staged.members:
        with blaming(path := member.reading.path):
            then, now = member.reading.content.status, path.stat()
        if now.st_ino != then.st_ino or now.st_size < then.st_size:
            raise InputError(f"{path} was replaced while it was being read. Nothing was stored; run again.")


def rewritten(file: EventFile, is_wanted: Flags, work: Path) -> EventFile:
    """A copy that holds nothing of the other rows."""
    path, start = work / f"{uuid.uuid4().hex}.rows", 0
    with (
        blaming(file.origin),
        open_parquet(file.parquet, file.origin) as source,
        pq.ParquetWriter(path, source.schema_arrow, write_statistics=False) as writer,
    ):
        for groups in file.slices():
            rows = source.read_row_groups(groups)
            if (wanted := is_wanted[start : start + len(rows)]).any():
                columns = [list(map(_without_unused, column.chunks)) for column in rows.filter(wanted).columns]
                writer.write_table(pa.table(list(map(pa.chunked_array, columns)), rows.schema))
            start += len(rows)
    return replace(file, parquet=path, orders=file.times.orders)


def _without_unused(values: pa.Array) -> pa.Array:
    """A dictionary keeps the values of rows that were filtered out, and Parquet would store them."""
    if not pa.types.is_dictionary(values.type):
        return values
    used = values.indices.drop_null().unique().sort()
    indices = pc.index_in(values.indices, used).cast(values.type.index_type)
    return pa.DictionaryArray.from_arrays(indices, values.dictionary.take(used), ordered=values.type.ordered)
