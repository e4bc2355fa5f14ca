"""Find lines that were read before in another log, as when logs are joined or one loses its first lines.

Such a file starts differently or goes on past its old end, so it looks new. But it holds the last lines that were read
of the other log, and what comes before those was read then.
"""

import hashlib

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

ENDING_LINES = 3


def digest(data: bytes) -> str:
    """All that the cursor keeps of a log's text."""
    return hashlib.sha256(data).hexdigest()[:16]


def marks_of(text: pa.Array) -> NDArray[np.uint32]:
    """A cheap number for each line, from its length and the bytes in which Caddy writes the time."""
    offsets, data = np.frombuffer(text.buffers()[1], np.int32, len(text) + 1), text.buffers()[2]
    lengths = np.diff(offsets)
    if len(data) < 4:
        return lengths.astype(np.uint32)
    words: NDArray[np.uint32] = np.ndarray((len(data) - 3,), "<u4", data, strides=(1,))
    starts = np.where(lengths >= 40, offsets[:-1], 0)
    mixed = sum(words[(starts + at).clip(max=len(words) - 1)] * np.uint32(at + 1) for at in (20, 24, 28, 32, 36))
    return (np.where(lengths >= 40, mixed, 0) + lengths).astype(np.uint32)


def ending(text: pa.Array, end: int) -> list[str]:
    """Digests of the few lines before `end`."""
    return [digest(line) for line in text[max(end - ENDING_LINES, 0) : end].to_pylist()]
