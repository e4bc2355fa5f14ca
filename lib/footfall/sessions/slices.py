"""Spans on disk, so that memory stays bounded however many rows there are.

A slice's spans are stored in buckets by a hash of the visitor. Joining reads a few buckets of every slice at a time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from footfall.core import engine
from footfall.sessions import spans
from footfall.sessions.rule import Rule
from footfall.sessions.spans import NO_SPAN, Ints

BUCKETS = 64
JOIN_SPANS = 300_000  # few enough for their visitors to fit in the processor's cache
IDS, ID_BYTES = "ids", 64


@dataclass(frozen=True)
class Slice:
    stem: Path
    group_rows: list[int]
    bucket_starts: list[int]  # among the spans, and then the end of the last

    def file(self, kind: str) -> Path:
        """`spans` is an Arrow table; `rows` has each row's span, and `starts` each span's session start."""
        return self.stem.with_name(f"{self.stem.name}.{kind}")

    def spans(self) -> pa.Table:
        with pa.memory_map(str(self.file("spans"))) as file:
            return pa.ipc.open_stream(file).read_all()

    def starts(self) -> Ints:
        return np.fromfile(self.file("starts"), "<i8")

    def ids(self) -> Iterator[pa.Array]:
        """`session_id` for each row group."""
        groups = np.split(np.fromfile(self.file("rows"), "<i4"), np.cumsum(self.group_rows)[:-1])
        return self._looked_up(groups) if self.file("numbers").exists() else self._hashed(groups)

    def _looked_up(self, groups: list[Ints]) -> Iterator[pa.Array]:
        with pa.memory_map(str(self.stem.with_name(IDS))) as file:
            ids = pa.Array.from_buffers(pa.binary(ID_BYTES), file.size() // ID_BYTES, [None, file.read_buffer()])
        numbers = np.fromfile(self.file("numbers"), "<i8")
        for span_of_row in groups:
            yield ids.take(spans.for_rows(numbers, span_of_row)).cast(pa.large_binary()).view(pa.large_string())

    def _hashed(self, groups: list[Ints]) -> Iterator[pa.DictionaryArray]:
        visitors, start_us = self.spans()["visitor"].combine_chunks(), self.starts()
        # Neighbouring spans of one session share an id, which is hashed once for each row group that needs it.
        is_new = np.ones(len(start_us), bool)
        is_new[1:] = start_us[1:] != start_us[:-1]
        is_new[1:] |= pc.not_equal(visitors[1:], visitors[:-1]).to_numpy(zero_copy_only=False)
        firsts = np.flatnonzero(is_new)
        session_of_span = np.append(np.cumsum(is_new) - 1, NO_SPAN)
        renumbered = np.zeros(len(firsts) + 1, np.int32)  # the spare place is NO_SPAN's
        for span_of_row in groups:
            sessions, is_used = session_of_span.take(span_of_row), np.zeros(len(renumbered), bool)
            is_used[sessions] = True
            used = np.flatnonzero(is_used[:-1])
            renumbered[used] = np.arange(len(used))
            indices = pa.array(renumbered.take(sessions), mask=sessions == NO_SPAN if is_used[NO_SPAN] else None)
            ids = spans.session_ids(visitors.take(firsts[used]), start_us[firsts[used]])
            yield pa.DictionaryArray.from_arrays(indices, ids, safe=False)


def store(keys: pa.Table, group_rows: list[int], stem: Path, rule: Rule, by_day: bool) -> Slice:
    found, span_of_row = spans.fold(keys, rule, by_day)
    query = f"SELECT (hash(visitor) % {BUCKETS})::INT FROM rows"
    order, buckets = spans.by_key(engine.evaluate(query, found.select(["visitor"]))[0].to_numpy())
    part = Slice(stem, group_rows, np.searchsorted(buckets, np.arange(BUCKETS + 1)).tolist())
    with pa.OSFile(str(part.file("spans")), "wb") as file, pa.ipc.new_stream(file, found.schema) as writer:
        writer.write_table(found.take(order))
    moved = np.full(len(order) + 1, NO_SPAN, "<i4")
    moved[order] = np.arange(len(order))
    part.file("rows").write_bytes(moved.take(span_of_row).data)
    return part


def join_all(
    parts: list[Slice],
    rule: Rule,
    settled: dict[Path, Path] | None = None,
    may_move: Callable[[Ints], Ints] = lambda first_us: np.ones(len(first_us), bool),
) -> tuple[int, int]:
    """Write every slice's `starts`, and return the numbers of visitors and sessions.

    `settled` gives the earlier `starts` of some slices, by stem. They still hold for all spans but those that
    `may_move`, and carry on sessions that began in slices that are not among `parts`.
    """
    step = max(BUCKETS // (1 + sum(part.bucket_starts[-1] for part in parts) // JOIN_SPANS), 1)

    shares_ids = settled is None and _are_scattered(parts, rule)

    def join_buckets(first: int) -> tuple[dict[str, list[Ints]], Any, int, int]:
        ranges, found = _in_buckets(parts, first, min(first + step, BUCKETS))
        openers, visitors = spans.join(found, rule)
        start_us, cuts = found["first_us"].to_numpy().copy(), np.cumsum([end - start for start, end in ranges])[:-1]
        for part, (start, _), some in zip(parts, ranges, np.split(start_us, cuts), strict=True):
            if settled and part.stem in settled:
                earlier = np.fromfile(settled[part.stem], "<i8", len(some), offset=8 * start)
                np.copyto(some, earlier, where=~may_move(some))
        if settled:  # a settled span's neighbours may be missing here, so its opener is not to be trusted
            openers = np.where(may_move(found["first_us"].to_numpy()), openers, np.arange(len(openers)))
        columns, ids = {"starts": start_us[openers]}, b""
        if shares_ids:
            hashed, columns["numbers"] = spans.numbered_ids(found, openers)
            ids = hashed.buffers()[2][: ID_BYTES * len(hashed)]
        sessions = np.count_nonzero(openers == np.arange(len(openers)))
        return {kind: np.split(values, cuts) for kind, values in columns.items()}, ids, visitors, int(sessions)

    all_visitors = all_sessions = 0
    for columns, ids, visitors, sessions in engine.in_parallel(join_buckets, range(0, BUCKETS, step) if parts else []):
        for kind, pieces in columns.items():
            for part, some in zip(parts, pieces, strict=True):
                with part.file(kind).open("ab") as file:
                    file.write((some + all_sessions * (kind == "numbers")).astype("<i8", copy=False).data)
        if shares_ids:
            with parts[0].stem.with_name(IDS).open("ab") as file:
                file.write(ids)
        all_visitors, all_sessions = all_visitors + visitors, all_sessions + sessions
    return all_visitors, all_sessions


def _in_buckets(parts: list[Slice], first: int, end: int) -> tuple[list[tuple[int, int]], pa.Table]:
    """Where some buckets lie in each slice, and their spans."""
    ranges = [(part.bucket_starts[first], part.bucket_starts[end]) for part in parts]
    # Copying each piece out lets go of its file's mapping.
    pieces = (part.spans()[start:stop].to_batches() for part, (start, stop) in zip(parts, ranges, strict=True))
    batches = [pa.concat_batches(piece) for piece in pieces if piece]
    return ranges, pa.Table.from_batches(batches, parts[0].spans().schema)


def _are_scattered(parts: list[Slice], rule: Rule) -> bool:
    """In shuffled rows a session lies in many slices. Its id is then hashed once, and looked up by its `numbers`."""
    all_spans, rows = sum(part.bucket_starts[-1] for part in parts), sum(sum(part.group_rows) for part in parts)
    if rule.cuts_on_campaign or all_spans < JOIN_SPANS or 3 * all_spans < 2 * rows:
        return False
    openers, _ = spans.join(_in_buckets(parts, 0, 1)[1], rule)
    return 2 * len(np.unique(openers)) < len(openers)


def all_spans(parts: list[Slice]) -> pa.RecordBatchReader:
    """Every span with its session's start, streamed."""

    def with_starts(part: Slice) -> pa.Table:
        return part.spans().append_column("start_us", [part.starts()])

    batches = (batch for part in parts for batch in with_starts(part).to_batches(1 << 17))
    return pa.RecordBatchReader.from_batches(with_starts(parts[0]).schema, batches)
