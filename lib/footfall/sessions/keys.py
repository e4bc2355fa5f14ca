"""The columns that decide a session: choosing them, and reading them as visitor, time and campaign."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core.engine import evaluate
from footfall.core.errors import InputError, nearest
from footfall.inputs.date_order import DATE_ORDERS
from footfall.inputs.tables import plain
from footfall.inputs.times import TimeReader

USUAL = {
    "visitor": (
        "visitor_id", "visitor", "client_id", "user_pseudo_id", "anonymous_id", "domain_userid", "user_id",
        "distinct_id", "cookie_id", "device_id", "host",
    ),
    "time": (
        "timestamp", "date", "time", "datetime", "ts", "event_time", "event_timestamp", "UTCEventTime",
        "derived_tstamp", "occurred_at",
    ),
    "campaign": ("campaign", "utm_campaign", "mkt_campaign", "campaign_name", "campaign_id"),
}  # fmt: skip
SAMPLE_ROWS, HOUR_US = 16_000, 3_600_000_000


@dataclass(frozen=True)
class Columns:
    """What the user said about the input. A column that is None is looked for under its usual names."""

    visitor: str | None = None
    time: str | None = None
    campaign: str | None = None
    encoding: str = "utf-8"
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"The date order is dmy or mdy, not {self.date_order!r}.")

    @property
    def likely_names(self) -> list[str]:
        return [
            name
            for role, usual in USUAL.items()
            for name in (usual if not getattr(self, role) else [getattr(self, role)])
        ]

    def choose(self, names: Sequence[str], where: object, needs_campaign: bool) -> list[str]:
        """The visitor's, the time's and, if needed, the campaign's column."""
        roles = ["visitor", "time", "campaign"] if needs_campaign else ["visitor", "time"]
        chosen = [self._choose(role, names, where) for role in roles]
        if len(set(chosen)) < len(chosen):
            raise InputError(f"The visitor, time and campaign must be different columns, not {', '.join(chosen)}.")
        return chosen

    def _choose(self, role: str, names: Sequence[str], where: object) -> str:
        given = getattr(self, role)
        if given in names:
            return str(given)
        wanted = {plain(name) for name in ([given] if given else USUAL[role])}
        found = [name for name in names if plain(name) in wanted]
        if len(found) == 1:
            return found[0]
        columns = f"Its columns are: {', '.join(name[:40] for name in names[:200])}."
        if given and not found:
            hint = nearest(given, names)
            raise InputError(f"{where} has no column {given!r}. {hint if hint.startswith('Did') else ''} {columns}")
        problem = (
            f"several columns could be the {role}: {', '.join(found)}" if found else f"no column looks like the {role}"
        )
        raise InputError(
            f"In {where}, {problem}. Name one with --{role} for `footfall sessionise`, "
            f"or the `sessions.{role}` setting for a run. {columns}"
        )


def make_room(names: Sequence[str]) -> list[str]:
    """The names with any `session_id` moved aside. Engines ignore case in names, so this does too."""
    taken, free = {name.lower() for name in names}, "source_session_id"
    while free in taken:
        free = f"source_{free}"
    return [free if name.lower() == "session_id" else name for name in names]


def read_keys(rows: pa.Table, times: TimeReader, first_row: int = 0, is_padded: bool = False) -> pa.Table:
    """From the chosen columns, in order: `visitor` as a dictionary of text, `at_us`, and any `campaign`."""
    at_us = times.strictly(rows[1], first_row)
    earliest, latest = (bound.as_py() or 0 for bound in pc.min_max(at_us[:SAMPLE_ROWS]).values())

    def as_text(column: pa.ChunkedArray) -> pa.DictionaryArray:
        text = _as_dictionary(column, may_be_shuffled=latest - earliest > HOUR_US)
        values = pc.utf8_trim_whitespace(text.dictionary) if is_padded else text.dictionary
        return pa.DictionaryArray.from_arrays(text.indices, values, safe=False)

    keys = {"visitor": as_text(rows[0]), "at_us": at_us}
    if rows.num_columns > 2:
        keys["campaign"] = as_text(rows[2]).cast(pa.large_string()).fill_null("")
    return pa.table(keys)


def _as_dictionary(column: pa.ChunkedArray, may_be_shuffled: bool) -> pa.DictionaryArray:
    """Values that repeat are made text once. A value may still stand in the dictionary several times."""
    if not len(column):
        return pa.array([], pa.dictionary(pa.int32(), pa.large_string()))
    if not pa.types.is_dictionary(column.type):
        values = column.combine_chunks() if pa.types.is_integer(column.type) else _as_text(column)
        # Where hardly a visitor comes twice in an hour, the slow search for repeats would join next to no rows.
        if may_be_shuffled and len(values[:SAMPLE_ROWS].unique()) > 0.9 * SAMPLE_ROWS:
            places, text = np.arange(len(values), dtype=np.int32), values.cast(pa.large_string()).fill_null("")
            return pa.DictionaryArray.from_arrays(places, text, safe=False)
        column = pa.chunked_array([values.dictionary_encode()])
    offsets = accumulate((len(chunk.dictionary) for chunk in column.chunks), initial=0)
    codes = [
        pc.add(chunk.indices.cast(pa.int32()), pa.scalar(offset, pa.int32()))
        for chunk, offset in zip(column.chunks, offsets, strict=False)
    ]
    values = _as_text(pa.chunked_array([chunk.dictionary for chunk in column.chunks]))
    return pa.DictionaryArray.from_arrays(pa.concat_arrays(codes), values, safe=False)


def _as_text(values: pa.ChunkedArray) -> pa.Array:
    if values.type in (pa.string(), pa.large_string()) or pa.types.is_integer(values.type):
        return values.cast(pa.large_string()).combine_chunks()
    if pa.types.is_floating(values.type):
        # pandas stores whole numbers as floats once one is missing; 42.0 is still visitor 42.
        text = "CASE WHEN v = floor(v) AND abs(v) < 1e30 THEN v::HUGEINT::VARCHAR WHEN NOT isnan(v) THEN v::VARCHAR END"
    else:
        text = "v::VARCHAR"
    return evaluate(f"SELECT {text} FROM rows", pa.table({"v": values}))[0].cast(pa.large_string()).combine_chunks()
