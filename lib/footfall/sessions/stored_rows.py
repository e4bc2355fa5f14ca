"""Read back the sessionised rows of a stretch of time."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from footfall.sessions.entries import Entry
from footfall.sessions.sources import EventFile

ROW = pa.schema({"visitor": pa.string(), "at_us": pa.int64(), "campaign": pa.string(), "session_id": pa.string()})


def rows_between(
    entry: Entry, file: EventFile, folder: Path, start_us: int, end_us: int, one_in: int
) -> Iterator[pa.Table]:
    """Those of one visitor in so many, a row group at a time. A slice with no event in that time is not read."""
    parts = entry.parts(folder)
    wanted = []
    for part, rows in zip(parts, _ranges([sum(part.group_rows) for part in parts]), strict=True):
        spans = part.spans()
        if pc.any(pc.and_(pc.less(spans["first_us"], end_us), pc.greater_equal(spans["last_us"], start_us))).as_py():
            wanted.append(rows)
    with pq.ParquetFile(file.parquet) as stored:
        for group, rows in enumerate(_ranges(file.group_rows)):
            if rows and any(rows.start < other.stop and other.start < rows.stop for other in wanted):
                keys = file.keys([group]).append_column("session_id", stored.read_row_group(group, ["session_id"])[0])
                is_within = pc.and_(pc.greater_equal(keys["at_us"], start_us), pc.less(keys["at_us"], end_us))
                yield _sampled(keys.filter(is_within), one_in)


def _ranges(sizes: list[int]) -> list[range]:
    return [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _sampled(keys: pa.Table, one_in: int) -> pa.Table:
    if "campaign" not in keys.column_names:
        keys = keys.append_column("campaign", pa.repeat("", len(keys)))
    keys = keys.select(ROW.names).cast(ROW)
    keys = keys.filter(pc.not_equal(keys["visitor"], ""))
    return keys.filter(pa.array(pd.util.hash_array(keys["visitor"].to_numpy()) % one_in == 0))
