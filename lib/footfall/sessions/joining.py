"""Several Parquet files as one Parquet or CSV file, with no value changed."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from footfall.core import engine
from footfall.core.errors import InputError
from footfall.inputs.parquet import open_parquet, write_batches
from footfall.sessions.as_text import as_text, is_lost_in_duckdb

BATCH_ROWS = 120_000
TEXT = pa.large_string()


def join_as_parquet(paths: list[Path], out: Path) -> None:
    columns = _columns_of(paths)
    schema = pa.schema({name: _joined_kind(name, kinds) for name, kinds in columns.items()})
    _rewrite(paths, schema, out)


def join_as_csv(paths: list[Path], out: Path, work: Path) -> None:
    # DuckDB would give a column one type in all files. Where that could change a value, it is handed text instead.
    as_texts = {
        name.lower()
        for name, kinds in _columns_of(paths).items()
        if len(kinds) > 1 or any(map(is_lost_in_duckdb, kinds))
    }

    def prepared(path: Path) -> str:
        schema = _schema_of(path)
        wanted = pa.schema(field.with_type(TEXT) if field.name.lower() in as_texts else field for field in schema)
        if all(_plain_kind(old) == _plain_kind(new) for old, new in zip(schema.types, wanted.types, strict=True)):
            return engine.literal_path(path)
        _rewrite([path], wanted, path.with_suffix(".text"))
        return engine.literal_path(path.with_suffix(".text"))

    sources = list(engine.in_parallel(prepared, paths))
    with engine.connect(work / "spill", memory_limit="1GB") as connection:
        rows = connection.read_parquet(sources, union_by_name=True, hive_partitioning=False)
        connection.register("rows", rows)
        cells = [
            f"to_json({name}) AS {name}" if kind.id in ("struct", "list", "array", "map") else name
            for name, kind in zip(map(engine.identifier, rows.columns), rows.types, strict=True)
            if name != '"session_id"'
        ]
        query = f"COPY (SELECT {', '.join(cells)}, session_id FROM rows) TO $out (FORMAT csv)"
        connection.execute(query, {"out": str(out)})


def _schema_of(path: Path) -> pa.Schema:
    with open_parquet(path) as file:
        return file.schema_arrow


def _columns_of(paths: list[Path]) -> dict[str, set[pa.DataType]]:
    """The types that each column has, under its first spelling and with `session_id` last."""
    spellings: dict[str, str] = {}
    columns: dict[str, set[pa.DataType]] = {}
    for path in paths:
        schema = _schema_of(path)
        if len({name.lower() for name in schema.names}) < len(schema):
            raise InputError("Two columns of one input differ only in letter case. Give --out a folder.")
        for field in schema:
            name = spellings.setdefault(field.name.lower(), field.name)
            columns.setdefault(name, set()).update({_plain_kind(field.type)} - {pa.null()})
    columns["session_id"] = columns.pop("session_id")
    return columns


def _plain_kind(kind: pa.DataType) -> pa.DataType:
    """Without the differences that are only in how values are held."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.string() if kind in (TEXT, pa.string_view()) else kind


def _joined_kind(name: str, kinds: set[pa.DataType]) -> pa.DataType:
    """Text can hold any value. Other mixtures take the widest of their types."""
    if pa.string() in kinds:
        return pa.string()
    if len(kinds) < 2:
        return next(iter(kinds), pa.null())
    ordered = sorted(kinds, key=str)
    try:
        joined = pa.unify_schemas([pa.schema({name: kind}) for kind in ordered], promote_options="permissive").types[0]
    except pa.ArrowException:
        raise _disagreement(name, ordered) from None
    # Arrow's casts refuse to change a value, except from a decimal to a float.
    if any(not set(_decimals_in(kind)) <= set(_decimals_in(joined)) for kind in kinds):
        raise _disagreement(name, ordered)
    return joined


def _decimals_in(kind: pa.DataType, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if pa.types.is_decimal(kind):
        yield path
    for field in map(kind.field, range(kind.num_fields)):
        yield from _decimals_in(field.type, (*path, field.name if pa.types.is_struct(kind) else ""))


def _disagreement(name: str, kinds: list[pa.DataType]) -> InputError:
    return InputError(
        f"The files disagree on the type of {name!r}: {', '.join(map(str, kinds))}. "
        "One file could not hold its values unchanged, so give --out a folder."
    )


def _rewrite(paths: list[Path], schema: pa.Schema, out: Path) -> None:
    def batches() -> Iterator[pa.RecordBatch]:
        for path in paths:
            with open_parquet(path, pre_buffer=False) as file:
                for batch in file.iter_batches(BATCH_ROWS):
                    yield _fitted(batch, schema)

    write_batches(batches(), schema, out, dictionary_pagesize_limit=1 << 16)


def _fitted(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    present = dict(zip(map(str.lower, batch.schema.names), batch.columns, strict=True))
    columns = []
    for field in schema:
        values = present[field.name.lower()] if field.name.lower() in present else pa.nulls(len(batch), field.type)
        if _plain_kind(field.type) == pa.string() and _plain_kind(values.type) not in (pa.string(), pa.null()):
            values = as_text(values)
        try:
            columns.append(values.cast(field.type))
        except pa.ArrowException:
            raise _disagreement(field.name, [values.type, field.type]) from None
    return pa.RecordBatch.from_arrays(columns, schema=schema)
