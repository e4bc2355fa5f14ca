"""Group a listener's requests for an episode into windows, and measure the union of the bytes served in each.

The work goes a UTC day at a time, since salts do. A window is a day long at most, so each of a day's requests either
joins a window that opened the day before, or the one window that its listener opens for that episode today.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from footfall.core.clock import DAY_US
from footfall.inputs.marks import Ints
from footfall.inputs.times import days_of
from footfall.podcast.rows import NO_OFFSET, OPAQUE_ROW, ROW, Labels, Rows

BYTE_BITS = 38  # offsets past 274 GB are not told apart
RANK_BITS = 20


@dataclass(frozen=True)
class Windows:
    """Those that opened on one UTC day."""

    utc_day: int
    day: NDArray[np.int32]  # in the zone
    openers: Rows
    requests: Ints
    covered: Ints  # bytes
    is_estimate: NDArray[np.bool_]  # some of its bytes were added up, for want of offsets
    length: Ints
    rows: Rows
    window_of_row: Ints


def covered_bytes(window: Ints, start: Ints, size: Ints, windows: int) -> Ints:
    """The size of the union of each window's ranges."""
    most = (1 << BYTE_BITS) - 1
    start = start.clip(0, most)
    # With the window in the bits above an offset, one plain sort orders by both.
    # Starts and ends may be sorted apart: the union depends only on how many ranges are open at each point.
    starts = np.sort(window << BYTE_BITS | start)
    ends = np.sort(window << BYTE_BITS | (start + size.clip(0, most)).clip(0, most))
    starts[1:] = np.maximum(starts[1:], ends[:-1])
    return np.bincount(ends >> BYTE_BITS, ends - starts, windows).astype(np.int64)


@dataclass(frozen=True)
class _Opened:
    """A UTC day's windows, before the next day's requests have joined them. They are in the order of their keys."""

    utc_day: int
    keys: Ints
    openers: Rows
    rows: Rows
    window_of_row: Ints


def find_windows(
    days: Iterable[tuple[int, Rows]], is_rolling: bool, zone: str, labels: Labels, same_as: dict[int, int]
) -> Iterator[Windows]:
    """`same_as` gives, for the label of a file, that of its episode."""
    episodes = np.arange(len(labels.texts), dtype=np.int64)
    episodes[list(same_as)] = list(same_as.values())

    def keys_of(rows: Rows, address: str) -> Ints:
        """Equal for requests that could share a window. The multipliers spread small numbers over 64 bits."""
        keys = rows[address] ^ rows["agent"] ^ episodes[rows["file"]] * np.int64(0x2545F4914F6CDD1D)
        return keys if is_rolling else keys ^ days_of(rows["at_us"], zone) * np.int64(0x5851F42D4C957F2D)

    # Of requests at one instant, the opener is chosen by its referrer's text, so the order of reading plays no part.
    ranks = np.array([zlib.crc32(text.encode()) >> 32 - RANK_BITS for text in labels.texts], np.int64)
    opened: _Opened | None = None
    for day, rows in days:
        if opened:
            keys = keys_of(rows, "address")
            window = np.searchsorted(opened.keys, keys).clip(max=len(opened.keys) - 1)
            joins = opened.keys[window] == keys
            if is_rolling:
                joins &= rows["at_us"] < opened.openers["at_us"][window] + DAY_US
            yield _closed(opened, rows.compress(joins), window[joins], zone)
            rows = rows.compress(~joins)
        opened = _open(day, rows, keys_of(rows, "next_address"), ranks[rows["referrer"]]) if len(rows) else None
    if opened:
        yield _closed(opened, np.empty(0, ROW), np.empty(0, np.int64), zone)


def _open(utc_day: int, rows: Rows, keys: Ints, ranks: Ints) -> _Opened:
    """One window for each key, opened by its earliest request."""
    order = np.argsort(keys)
    keys, lateness = keys[order], ((rows["at_us"] - utc_day * DAY_US) << RANK_BITS | ranks)[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=~keys[0]))
    window = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(keys)))
    is_opener = lateness == np.minimum.reduceat(lateness, firsts)[window]
    openers, window_of_row = np.empty(len(firsts), np.int64), np.empty(len(rows), np.int64)
    openers[window[is_opener]], window_of_row[order] = order[is_opener], window
    return _Opened(utc_day, keys[firsts], rows.take(openers), rows, window_of_row)


def _closed(opened: _Opened, later: Rows, later_window: Ints, zone: str) -> Windows:
    rows, window = concatenate([opened.rows, later]), np.concatenate([opened.window_of_row, later_window])
    length = np.zeros(len(opened.openers), np.int64)
    np.maximum.at(length, window, np.ascontiguousarray(rows["length"]))
    is_added, size = rows["start"] == NO_OFFSET, rows["size"].clip(0, 1 << BYTE_BITS)
    added = np.bincount(window[is_added], size[is_added], len(length)).astype(np.int64)
    covered = added + covered_bytes(window, rows["start"], np.where(is_added, 0, size), len(length))
    day = days_of(opened.openers["at_us"], zone)
    return Windows(opened.utc_day, day, opened.openers, np.bincount(window), covered, added > 0, length, rows, window)


def concatenate(parts: list[Rows]) -> Rows:
    return np.concatenate([part.view(OPAQUE_ROW) for part in parts]).view(ROW)
