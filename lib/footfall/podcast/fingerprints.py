"""How a log line is known again without its address or agent, and how a period is known to be whole.

These numbers are stored for good, so they use no hash that a library could change.
"""

import hashlib
import re

import numpy as np
import pyarrow as pa

from footfall.inputs.marks import Ints
from footfall.podcast.rows import encoded

HOUR_US = 3_600_000_000
_ADDRESS = re.compile(rb"\d+\.\d+\.\d+\.\w+|[\da-f]*:[\da-f:]*:\w*")
# For each hour of the log's own time: its lines, and the sum of their seals. A recount must find the same.
Tallies = dict[int, tuple[int, int]]
SEALS = 256  # few enough that a seal says nothing of any address


def number_of(text: str | bytes) -> int:
    return int.from_bytes(hashlib.sha256(text.encode() if isinstance(text, str) else text).digest()[:8], signed=True)


def mixed(*columns: Ints) -> Ints:
    """One 64-bit number for each row of some columns, by SplitMix64's multiply and shift."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state ^= column.astype(np.int64, copy=False).view(np.uint64)
        state *= np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(29)
    return state.view(np.int64)


def of_requests(written_us: Ints, path: Ints, fields: pa.Table) -> Ints:
    """Each line's mark. It holds the request's id, if the log gives one."""
    status, size, start, request_id = (fields[name].to_numpy() for name in ("status", "size", "start", "request_id"))
    mark = mixed(written_us, path, status, size, start.clip(0))
    return np.where(request_id != 0, mixed(mark, request_id), mark) if request_id.any() else mark


def of_broken_lines(text: pa.Array) -> Ints:
    """A line with no time has only its text to go by: the start of it, without what looks like an address."""
    places, distinct = encoded(text)
    numbers = [number_of(_ADDRESS.sub(b"", line[:200]).strip()[:60]) for line in distinct.to_pylist()]
    return np.array(numbers, np.int64)[places]


def byte_sums(texts: pa.Array) -> Ints:
    """Enough of an address to notice that it has been masked."""
    _, ends, data = texts.cast(pa.large_string()).buffers()
    offsets = np.frombuffer(ends, np.int64, len(texts) + 1)
    sums = np.add.reduceat(
        np.append(np.frombuffer(data or b"", np.uint8, offsets[-1]), np.uint8(0)), offsets, dtype=np.uint8
    )
    return np.where(np.diff(offsets) > 0, sums[:-1], 0).astype(np.int64)


def add_lines(tallies: Tallies, written_us: Ints, seals: Ints) -> None:
    if not len(seals):
        return
    places, hours = encoded(written_us // HOUR_US)
    sums = zip(np.bincount(places).tolist(), np.bincount(places, seals).astype(np.int64).tolist(), strict=True)
    add_tallies(tallies, dict(zip(hours.to_pylist(), sums, strict=True)))


def add_tallies(tallies: Tallies, more: Tallies) -> None:
    for hour, (lines, seal) in more.items():
        old_lines, old_seal = tallies.get(hour, (0, 0))
        tallies[hour] = old_lines + lines, (old_seal + seal) % SEALS
