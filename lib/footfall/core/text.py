"""Users' text files: naming their encoding, and blaming the file when it cannot be read."""

import codecs
import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from footfall.core.errors import InputError


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn a failure to read or decode into an error that names the file."""
    try:
        yield
    except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise  # a copy of it could not be written, which is no fault of the file
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"Cannot read {path}: {cause}. Is the file whole and readable?") from error


def check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise InputError(f"Unknown encoding {name!r}. Try utf-8, cp1251, cp1252 or utf-16.") from None
    return codecs.lookup(name).name


@contextmanager
def decoding(path: Path, encoding: str) -> Iterator[None]:
    with blaming(path):
        try:
            yield
        except (UnicodeError, pa.ArrowInvalid) as error:
            if isinstance(error, pa.ArrowInvalid) and "UTF8" not in str(error):
                raise
            raise InputError(
                f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, such as cp1251 or utf-16, "
                "with --encoding or the `encoding` setting."
            ) from None
