"""A stream of bytes as blocks of whole lines."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from footfall.core.errors import InputError

LINE_LIMIT_BYTES = 1 << 20
BOM = b"\xef\xbb\xbf"


class Lines(NamedTuple):
    data: memoryview
    is_last: bool  # nothing follows, not even an unfinished line


def whole_lines(
    stream: Any, size: int, is_whole: Callable[[bytes], bool], track: Callable[[memoryview], None] = lambda _: None
) -> Iterator[Lines]:
    """Cut a stream about every `size` bytes. Memory stays bounded, since a line far past the limit is clipped.

    `is_whole` may vouch for a last line that has no newline. `track` sees each byte once, clipped ones too, and at
    each cut it has seen just those before it.
    """
    rest, tracked, is_end = b"", 0, False
    while not is_end:
        data = np.empty(len(rest) + size, np.uint8).data
        data[: len(rest)] = rest
        read = stream.readinto(data[len(rest) :])
        data, is_end = data[: len(rest) + read], read < size
        end = _after_last_newline(data)
        if is_end and end < len(data) and is_whole(bytes(data[end:])):
            end = len(data)
        if end or (is_end and not data):
            track(data[tracked:end])
            rest, tracked = bytes(data[end:]), 0
            yield Lines(data[:end] if 2 * end > size else memoryview(bytes(data[:end])), is_end and not rest)
        else:
            track(data[tracked:])
            rest = bytes(data[: LINE_LIMIT_BYTES + 1])  # one byte past the limit shows that the line is too long
            tracked = len(rest)


def _after_last_newline(data: memoryview, step: int = 1 << 16) -> int:
    for end in range(len(data), 0, -step):
        start = max(end - step, 0)
        if (found := bytes(data[start:end]).rfind(b"\n")) >= 0:
            return start + found + 1
    return 0


def require_newlines(path: Path, head: bytes, between_records: bytes) -> None:
    """Such a file would look like one line that is never finished."""
    if b"\n" not in head and between_records in head[:-1]:
        raise InputError(f"The lines of {path} end in CR alone. Save it with LF or CRLF line endings.")


def split(data: bytes | memoryview) -> pa.Array:
    """The lines as a binary array over the same memory. Each keeps its line ending."""
    view, step = np.frombuffer(data, np.uint8), 1 << 20  # a step's comparison stays in the processor's cache
    ends = [np.flatnonzero(view[at : at + step] == 10) + (at + 1) for at in range(0, len(data), step)]
    tail = [len(data)] if data and data[-1] != 10 else []
    offsets = np.concatenate([[0], *ends, np.array(tail, np.int64)]).astype(np.int32)
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
