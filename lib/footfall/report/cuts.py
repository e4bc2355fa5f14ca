"""A published table, arranged so that any period can be added up for every tenant at once."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from footfall.core import clock
from footfall.metrics.period import Period

Ints = NDArray[np.int64]


class Cut:
    """A table's amounts by tenant and label. Each such pair has a number, and a tenant's pairs are neighbours."""

    def __init__(self, rows: pa.Table, labels: Sequence[str], stray_days: set[date]) -> None:
        """The `rows` are in order of date, and their last column is the amount."""
        self.days = rows["date"].cast(pa.int32()).to_numpy()
        self.amounts = rows.column(-1).to_numpy()
        tenants, *others = (_numbered(rows[name]) for name in ("tenant_id", *labels))
        sizes = [max(len(column.values), 1) for column in (tenants, *others)]
        combined = np.ravel_multi_index([column.numbers for column in (tenants, *others)], sizes)
        pairs = _numbered(pa.chunked_array([combined]))
        self.pairs = pairs.numbers
        owners, *places = np.unravel_index(np.array(pairs.values, np.int64), sizes)
        parts = [np.array(column.values, object)[place] for column, place in zip(others, places, strict=True)]
        self.labels = parts[0] if len(parts) == 1 else np.fromiter(zip(*parts, strict=True), object, len(owners))
        self._names, self._ends = tenants.values, np.searchsorted(owners, range(len(tenants.values) + 1))
        self.tenants = self._slices(self._ends)
        self._stray_days = stray_days
        self._found = lru_cache(16)(self._add_up)

    def of(self, tenant: str | None, period: Period, with_earlier: bool = False) -> dict[Any, int]:
        """By label, the amounts above zero of one tenant, or of all. `with_earlier` goes back to the first day."""
        if tenant is not None:
            return self.own(tenant, period, with_earlier)
        labels, sums, _ = self._found(period, with_earlier)
        totals = Counter[Any]()
        for label, amount in zip(labels, sums, strict=True):
            totals[label] += amount
        return totals

    def own(self, tenant: str, period: Period, with_earlier: bool = False) -> dict[Any, int]:
        """Of one of `tenants`, among which None stands for the rows that have none."""
        labels, sums, tenants = self._found(period, with_earlier)
        own = tenants.get(tenant, slice(0))
        return dict(zip(labels[own], sums[own], strict=True))

    def _add_up(self, period: Period, with_earlier: bool) -> tuple[list[Any], list[int], dict[str, slice]]:
        """The labels and sums of the pairs that have any, and where each tenant's lie."""
        sums = self._between(date.min if with_earlier else period.first, period.last)
        for day in self._stray_days if with_earlier else ():
            sums -= self._between(day, day) if day < period.first else 0
        (found,) = sums.nonzero()
        return self.labels[found].tolist(), sums[found].tolist(), self._slices(np.searchsorted(found, self._ends))

    def _slices(self, ends: Ints) -> dict[str, slice]:
        return dict(zip(self._names, starmap(slice, pairwise(ends.tolist())), strict=True))

    def _between(self, first: date, last: date) -> Ints:
        bounds = np.array([clock.number_of(first), clock.number_of(last) + 1], self.days.dtype)
        rows = slice(*np.searchsorted(self.days, bounds))
        return np.bincount(self.pairs[rows], self.amounts[rows], len(self.labels)).astype(np.int64)


class _Numbered(NamedTuple):
    values: list[Any]  # in order
    numbers: NDArray[np.int32]  # for each row, the place of its value


def _numbered(column: pa.ChunkedArray) -> _Numbered:
    encoded = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
    order = pc.array_sort_indices(encoded.dictionary)
    places = np.argsort(order.to_numpy()).astype(np.int32)
    return _Numbered(encoded.dictionary.take(order).to_pylist(), places[encoded.indices.to_numpy()])
