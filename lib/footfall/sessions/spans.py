"""The plan outside the warehouse: NumPy orders the rows, and DuckDB evaluates the rule on them.

A span is a stretch of one visitor's events with no boundary inside. Any slice of the input folds into spans by
itself, and spans from all slices then join into sessions. So the cut into files and the order of rows never matter.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from footfall.core.engine import evaluate
from footfall.inputs.times import days_of
from footfall.sessions.rule import ID_RECIPE, Rule

Ints = NDArray[Any]
NO_SPAN = -1


def fold(keys: pa.Table, rule: Rule, by_day: bool = False) -> tuple[pa.Table, Ints]:
    """The spans of some rows, each visitor's together, and each row's span. `by_day` ends every span at midnight."""
    visitor = keys["visitor"].combine_chunks()
    is_named = pc.not_equal(visitor.dictionary, "")
    if is_named.true_count == len(is_named) and not visitor.null_count and not keys["at_us"].null_count:
        order, codes, at_us = _in_order(visitor.indices.to_numpy(), keys["at_us"].to_numpy())
    else:
        is_usable = pc.and_(is_named.take(visitor.indices), keys["at_us"].is_valid())
        usable = pc.indices_nonzero(is_usable).to_numpy().astype(np.int64)
        order, codes, at_us = _in_order(visitor.indices.take(usable).to_numpy(), keys["at_us"].take(usable).to_numpy())
        order = usable[order]
    day = days_of(at_us, rule.zone) if by_day or rule.cuts_at_midnight else None
    # Another slice may hold a campaign that cuts between any two rows, so under that cut each row is its own span.
    opens = np.ones(len(order), bool) if rule.cuts_on_campaign else _opens(rule, codes, at_us, at_us, day)
    firsts = np.flatnonzero(opens)
    events = np.diff(firsts, append=len(order))
    spans = {
        "visitor": visitor.dictionary.take(codes[firsts]),
        "first_us": at_us[firsts],
        "last_us": at_us[firsts + events - 1],
        "events": events.astype(np.int32),
    }
    if day is not None:
        spans["day"] = day[firsts]
    if rule.cuts_on_campaign:
        spans["campaign"] = keys["campaign"].take(order)
    span_of_row = np.full(len(keys), NO_SPAN, np.int32)
    span_of_row[order] = np.repeat(np.arange(len(firsts), dtype=np.int32), events)
    return pa.table(spans), span_of_row


def join(spans: pa.Table, rule: Rule) -> tuple[Ints, int]:
    """For each span, the place of the span that opens its session; and the number of visitors."""
    visitor = spans["visitor"].combine_chunks().dictionary_encode()
    order, codes, first_us = _in_order(visitor.indices.to_numpy(), spans["first_us"].to_numpy())
    # Spans may overlap. A silence lies before the nth start exactly if the (n-1)th end, in order of ends, is early.
    last_us = spans["last_us"].to_numpy()[order]
    if not _is_in_order(codes, last_us):
        last_us = _by_time_then_code(codes, last_us)[2]
    day = spans["day"].to_numpy()[order] if rule.cuts_at_midnight else None
    opens = _opens(rule, codes, first_us, last_us, day)
    if rule.cuts_on_campaign and len(order):
        campaigns = _campaigns(spans["campaign"].take(order), first_us, opens)
        opens = _opens(rule, codes, first_us, last_us, day, campaigns)
    openers = np.empty(len(order), np.int64)
    openers[order] = order[opens][np.cumsum(opens) - 1]
    return openers, len(visitor.dictionary)


def session_ids(visitor: pa.Array | pa.ChunkedArray, start_us: Ints) -> pa.Array:
    rows = pa.table({"visitor": visitor, "start_us": start_us})
    return evaluate(f"SELECT {ID_RECIPE} FROM rows", rows)[0].combine_chunks()


def numbered_ids(spans: pa.Table, openers: Ints) -> tuple[pa.Array, Ints]:
    """Each session's id once, and for each span the place of its id among those."""
    opens = openers == np.arange(len(openers))
    ids = session_ids(spans["visitor"].filter(opens), spans["first_us"].to_numpy()[opens])
    return ids.cast(pa.large_string()), (np.cumsum(opens) - 1)[openers]


def for_rows(of_span: Ints, span_of_row: Ints) -> pa.Array:
    """Each row's value, from its span's. It is null for a row that has no span."""
    return pa.array(of_span).take(pa.array(span_of_row, mask=span_of_row == NO_SPAN))


def _opens(
    rule: Rule, codes: Ints, at_us: Ints, end_us: Ints, day: Ints | None, campaigns: dict[str, pa.Array] | None = None
) -> NDArray[np.bool_]:
    opens = np.ones(len(codes), bool)
    if (is_new_visitor := codes[1:] != codes[:-1]).all():
        return opens
    pairs = {"at_us": at_us[1:], "previous_us": end_us[:-1], **(campaigns or {})}
    if day is not None:
        pairs |= {"day": day[1:], "previous_day": day[:-1]}
    constants = {"day": "0", "previous_day": "0", "campaign": "''", "session_campaign": "''"}
    unused = "".join(f", {value} AS {name}" for name, value in constants.items() if name not in pairs)
    verdicts = evaluate(f"SELECT {rule.boundary}::UTINYINT FROM (SELECT * {unused} FROM rows)", pa.table(pairs))
    opens[1:] = is_new_visitor | verdicts[0].to_numpy().view(bool)
    return opens


def _campaigns(campaign: pa.ChunkedArray, at_us: Ints, opens: NDArray[np.bool_]) -> dict[str, pa.Array]:
    """Each event's campaign, and the latest one before it since the last silence."""
    names = pa.concat_arrays([pa.array([""], campaign.type), campaign.combine_chunks()]).unique().sort()
    ranks = pc.index_in(campaign, names).to_numpy()
    # Events at one instant share a session, so they share a campaign: the last in alphabetical order.
    is_new_instant = opens | (np.diff(at_us, prepend=at_us[0]) != 0)
    ranks = np.maximum.reduceat(ranks, np.flatnonzero(is_new_instant))[np.cumsum(is_new_instant) - 1]
    latest = ranks[np.maximum.accumulate(np.where(opens | (ranks > 0), np.arange(len(ranks)), 0))]
    return {"campaign": names.take(ranks[1:]), "session_campaign": names.take(latest[:-1])}


def _in_order(codes: Ints, at_us: Ints) -> tuple[Ints, Ints, Ints]:
    """The order by visitor and time, and both columns in it. Logs are mostly in time order, so that is tried first."""
    order, by_code = by_key(codes)
    times = at_us[order]
    return (order, by_code, times) if _is_in_order(by_code, times) else _by_time_then_code(codes, at_us)


def _by_time_then_code(codes: Ints, at_us: Ints) -> tuple[Ints, Ints, Ints]:
    by_time = _by_time(at_us)
    within, codes = by_key(codes[by_time])
    order = by_time[within]
    return order, codes, at_us[order]


def _by_time(at_us: Ints) -> Ints:
    """Sorting times with their places packed in is far faster than argsort. Bits that do not fit are sorted first."""
    since, place_bits = (at_us - at_us.min()).view(np.uint64), len(at_us).bit_length()
    low_bits = max(int(since.max()).bit_length() + place_bits - 64, 0)
    order = by_key(since & (1 << low_bits) - 1)[0]
    packed = since[order] >> low_bits << place_bits | np.arange(len(order), dtype=np.uint64)
    packed.sort()
    return order[(packed & (1 << place_bits) - 1).view(np.int64)]


def _is_in_order(codes: Ints, at_us: Ints) -> bool:
    return not np.any((at_us[1:] < at_us[:-1]) & (codes[1:] == codes[:-1]))


def by_key(keys: Ints) -> tuple[Ints, Ints]:
    """A stable order of small numbers, and the numbers in it. Both ways are far faster than a plain argsort."""
    if np.all(keys[1:] >= keys[:-1]):
        return np.arange(len(keys)), keys
    if keys.max() < 1 << 16:
        order = np.argsort(keys.astype(np.uint16), kind="stable")  # a radix sort
        return order, keys[order]
    packed = keys.astype(np.int64) << 32
    packed |= np.arange(len(keys))
    packed.sort()
    return packed & 0xFFFFFFFF, (packed >> 32).astype(np.int32)
