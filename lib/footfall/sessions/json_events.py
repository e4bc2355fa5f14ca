"""JSON Lines as Parquet, with one type for each key and no number rounded."""

import io
import re
import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
from duckdb.sqltypes import VARCHAR, DuckDBPyType

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.core.text import decoding
from footfall.inputs import files

Kinds = dict[str, DuckDBPyType]

# Formats that match nothing keep dates as the text that the user wrote.
_OPTIONS = "records = true, hive_partitioning = false, dateformat = '!%Y', timestampformat = '!%Y'"
_RESPELT_KINDS = ("UUID", "HUGEINT", "TIME")  # these would not come back from Parquet as they were written
_EXACT_WHOLE_FLOATS = 2**53


def stage_json(origin: Path, staged: Path, encoding: str, choose: Callable[[list[str]], list[str]]) -> None:
    """Write `origin` to `staged`. `choose` picks the keys that must stay text, such as the visitor's."""
    text = staged.with_suffix(".json")
    with decoding(origin, encoding), files.open_bytes(origin) as stream, text.open("w", encoding="utf-8") as copy:
        shutil.copyfileobj(io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding), copy, 1 << 20)
    try:
        with engine.connect(staged.with_suffix(".spill"), memory_limit="1GB") as connection:
            found = _kinds_in(connection, text)
            _refuse_keys_in_two_cases(connection, text, list(found), origin)
            as_text = dict.fromkeys(choose(list(found)), VARCHAR)
            _copy(connection, text, _stored_kinds(found, found) | as_text, staged)
            if _may_be_rounded(connection, text, found, staged):
                _quote_long_numbers(connection, text)
                _copy(connection, text, _stored_kinds(found, _kinds_in(connection, text)) | as_text, staged)
    except (duckdb.InvalidInputException, duckdb.BinderException) as error:
        cause = str(error).splitlines()[0].replace(str(text), origin.name)
        if "maximum_object_size" in cause:
            raise InputError(f"{origin} has an event over 16 MB, or a bracket that is never closed.") from None
        raise InputError(f"{origin} is not JSON Lines, one object to a line. {cause}") from None
    text.unlink()


def _kinds_in(connection: engine.Connection, text: Path) -> Kinds:
    every_row = "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0"
    rows = connection.sql(
        f"FROM read_json($source, {_OPTIONS}, {every_row})", params={"source": engine.literal_path(text)}
    )
    return dict(zip(rows.columns, rows.types, strict=True))


def _refuse_keys_in_two_cases(connection: engine.Connection, text: Path, names: list[str], origin: Path) -> None:
    """DuckDB numbers the second of two keys that differ only in case, and would then find no values for it."""
    if any(re.search(r"_\d+$", name) for name in names):
        query = "SELECT DISTINCT unnest(json_keys(json)) FROM read_json_objects($source)"
        keys = connection.execute(query, {"source": engine.literal_path(text)}).fetchall()
        if twice := [key for key, times in Counter(key.lower() for (key,) in keys).items() if times > 1]:
            raise InputError(f"{origin} spells the key {twice[0]!r} in two letter cases. Give each its own name.")


def _stored_kinds(found: Kinds, once_quoted: Kinds) -> Kinds:
    """Each key's type, from those that DuckDB finds before and after long numbers are put in quotes."""
    return {
        name: VARCHAR if str(kind) == "JSON" else _stored_kind(kind, once_quoted[name]) for name, kind in found.items()
    }


def _stored_kind(found: DuckDBPyType, once_quoted: DuckDBPyType) -> DuckDBPyType:
    if found.id in ("struct", "list"):
        quoted = dict(once_quoted.children)
        inner = {name: _stored_kind(kind, quoted[name]) for name, kind in found.children}  # type: ignore[arg-type]
        return duckdb.struct_type(inner) if found.id == "struct" else duckdb.list_type(inner["child"])
    has_long_number = found.id == "double" and once_quoted.id != "double"
    return VARCHAR if has_long_number or str(found) in _RESPELT_KINDS else found


def _copy(connection: engine.Connection, text: Path, kinds: Kinds, staged: Path) -> None:
    columns = {name: str(kind) for name, kind in kinds.items()}
    connection.execute(
        f"COPY (FROM read_json($source, {_OPTIONS}, columns = $columns)) TO $staged (FORMAT parquet)",
        {"source": engine.literal_path(text), "columns": columns, "staged": str(staged)},
    )


def _may_be_rounded(connection: engine.Connection, text: Path, found: Kinds, staged: Path) -> bool:
    """Quoting is slow and seldom needed, so these cheaper signs are looked for first."""
    if not any(re.search(r"\b(DOUBLE|JSON)\b", str(kind)) for kind in found.values()):
        return False
    metadata = pq.read_metadata(staged)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(place) for group in groups for place in range(group.num_columns))
    ranges = (chunk.statistics for chunk in chunks if chunk.physical_type == "DOUBLE" and chunk.is_stats_set)
    if any(known.has_min_max and max(-known.min, known.max) >= _EXACT_WHOLE_FLOATS for known in ranges):
        return True
    query = engine.sql("sessions/json_long_decimals", is_rounded=engine.sql("sessions/is_rounded"))
    return bool(connection.execute(query, {"source": engine.literal_path(text)}).fetchall())


def _quote_long_numbers(connection: engine.Connection, text: Path) -> None:
    """DuckDB's parser makes a float of a decimal even where it is asked for text. In quotes, every digit survives."""
    quoted = text.with_suffix(".quoted")
    query = engine.sql("sessions/json_quoted", is_rounded=engine.sql("sessions/is_rounded"))
    connection.execute(
        f"COPY ({query}) TO $quoted (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')",
        {"source": engine.literal_path(text), "quoted": str(quoted)},
    )
    quoted.replace(text)
