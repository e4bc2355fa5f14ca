"""Opening users' Parquet files, whoever wrote them, and writing large ones."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.core.text import blaming

MAGIC, ENCRYPTED_MAGIC = b"PAR1", b"PARE"
SIGNATURE_BYTES = 28  # these follow a readable footer when columns are encrypted


def open_parquet(path: Path, origin: Path | None = None, **options: Any) -> pq.ParquetFile:
    """A `pq.ParquetFile` with those options, or an error that names the file, or the `origin` that it is a copy of."""
    with blaming(origin or path):
        with path.open("rb") as stream:
            stream.seek(max(stream.seek(0, io.SEEK_END) - 8, 0))
            footer_bytes, magic = int.from_bytes(stream.read(4), "little"), stream.read(4)
        if magic != ENCRYPTED_MAGIC:
            # As nanoseconds, Spark's and Hive's times outside 1677 to 2262 would wrap round into other years.
            file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us", **options)
            # Arrow aborts the whole process when it is asked about an encrypted column, so this cannot wait till then.
            if footer_bytes - file.metadata.serialized_size != SIGNATURE_BYTES:
                return file
            file.close()
    raise InputError(f"{origin or path} is encrypted Parquet, which footfall cannot read. Save a decrypted copy.")


def write_batches(batches: Iterable[pa.Table | pa.RecordBatch], schema: pa.Schema, path: Path, **options: Any) -> None:
    """Each batch is a row group, and is written while the next is being made."""
    with pq.ParquetWriter(path, schema, **options) as writer:
        for _ in engine.in_parallel(writer.write, filter(len, batches), workers=1):
            pass


class Writer(NamedTuple):
    """The program that a footer names. Readers go by it to make up for the faults of old versions."""

    name: str
    version: tuple[int, ...]

    @classmethod
    def of(cls, metadata: pq.FileMetaData) -> "Writer":
        name, _, rest = (metadata.created_by or "").partition(" version ")
        version = re.match(r"[\d.]*", rest)
        return cls(name.strip(), tuple(int(part) for part in version[0].split(".") if part) if version else ())

    @property
    def understates_chunks(self) -> bool:
        """The size that it gives for a column's bytes leaves out a page's header (PARQUET-816)."""
        return self.name == "parquet-mr" and self.version < (1, 2, 9)

    def is_read_like(self, other: "Writer") -> bool:
        """Whether the pages and statistics of each mean the same under the other's name."""
        sound_from = {"parquet-mr": (1, 10), "parquet-cpp": (2,)}.get(self.name, ())
        return self == other or (self.name == other.name and min(self.version, other.version) >= sound_from)
