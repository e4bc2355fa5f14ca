"""A request that passed the filters, as a row of numbers. It holds no address and no agent.

Rows have a fixed size and go to disk as they lie in memory, so appending to a day and reading it back cost one copy.
"""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from footfall.core.clock import DAY_US
from footfall.inputs.marks import Marks

LABELLED = ("file", "client", "referrer", "place")
NO_OFFSET = -1  # the log does not say which bytes were served
ROW = np.dtype(
    [
        ("line", "<i8"),  # see `line_ids`
        ("at_us", "<i8"),
        ("start", "<i8"),  # or NO_OFFSET
        ("size", "<i8"),
        ("length", "<i8"),  # of the whole file, or 0 if the response did not say
        ("address", "<i8"),  # hashed with the salt of its UTC day
        ("next_address", "<i8"),  # and with the next day's, so that a window can cross midnight
        ("agent", "<i8"),  # a digest
        *((name, "<i4") for name in LABELLED),
    ]
)
OPAQUE_ROW = np.dtype(f"V{ROW.itemsize}")  # NumPy copies this far faster than field by field
Rows = NDArray[np.void]
SEPARATOR = "\x1f"
# The fields that are joined in a row's `client`, and in its `place`.
CLIENT_FIELDS = ("client_name", "device", "device_kind", "product_token")
PLACE_FIELDS = ("country", "region", "address_kind")


def line_ids(marks: Marks) -> NDArray[np.int64]:
    """One number that names a line by its source and its place there."""
    return marks.source * (1 << 40) + marks.record


def join(*parts: str) -> str:
    """Several texts as one label, so that a row holds one number for them. No path or name can hold the separator."""
    return SEPARATOR.join(parts)


def without_ending(file: str) -> tuple[str, str]:
    """A row's `file` is a tenant, an episode and the path's ending, which older rows lack. Facts have the first two."""
    tenant, episode, *ending = file.split(SEPARATOR)
    return join(tenant, episode), "".join(ending)


def split(joined: pa.ChunkedArray, fields: tuple[str, ...]) -> dict[str, pa.Array]:
    """Undoes `join` for a column, looking at each distinct label once."""
    found = joined.combine_chunks().dictionary_encode()
    parts = pc.split_pattern(found.dictionary, SEPARATOR)
    return {field: pc.list_element(parts, place).take(found.indices) for place, field in enumerate(fields)}


def encoded(column: pa.ChunkedArray | pa.Array | NDArray[Any]) -> tuple[NDArray[Any], pa.Array]:
    """Each value's place among the distinct ones, and those."""
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else pa.array(column)
    found = whole.dictionary_encode()
    return found.indices.to_numpy(), found.dictionary


class Labels:
    """Gives each distinct text a number for the length of a run."""

    def __init__(self) -> None:
        self.texts = [""]
        self._numbers = {"": 0}
        self._lock = threading.Lock()

    def number(self, text: str) -> int:
        with self._lock:
            if text not in self._numbers:
                self._numbers[text] = len(self.texts)
                self.texts.append(text)
            return self._numbers[text]

    def encode(self, texts: pa.Array) -> NDArray[np.int32]:
        places, distinct = encoded(texts)
        return np.array([self.number(text) for text in distinct.to_pylist()], np.int32)[places]

    def decode(self, numbers: pa.ChunkedArray) -> pa.ChunkedArray:
        return pa.array(self.texts, pa.string()).take(numbers)


def utc_days(rows: Rows) -> Iterator[tuple[int, slice | NDArray[np.int64]]]:
    """Each day that the rows are on, with the places of its own."""
    days = rows["at_us"] // DAY_US
    seen = pc.unique(pa.array(days)).to_pylist()
    for day in seen:
        yield day, slice(None) if len(seen) == 1 else np.flatnonzero(days == day)


class Spool:
    """Rows on disk by UTC day, so that memory holds a day at a time."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._folder, self._days = folder, set[int]()
        self.files: set[int] = set()  # the labels of those that the rows are for

    def add(self, rows: Rows) -> None:
        self.files.update(np.flatnonzero(np.bincount(rows["file"])).tolist())
        for day, some in utc_days(rows):
            self._days.add(day)
            with (self._folder / f"{day}.rows").open("ab") as file:
                file.write(rows.view(OPAQUE_ROW)[some].data)

    def days(self) -> Iterator[tuple[int, Rows]]:
        for day in sorted(self._days):
            yield day, np.fromfile(self._folder / f"{day}.rows", ROW)
